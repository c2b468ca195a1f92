EXTENSION = acid_hive
MODULE_big = acid_hive
EXTVERSION = 1.0

PROTO_C = $(patsubst %.proto,%.pb-c.c,$(wildcard src/orc/*.proto))
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c) $(PROTO_C)))
DATA_built = acid_hive--$(EXTVERSION).sql
EXTRA_CLEAN = $(PROTO_C) $(PROTO_C:.c=.h)

PG_CPPFLAGS = -Isrc
# PostgreSQL 16 hides an extension's symbols by default; do the same on 15.
PG_CFLAGS = -fvisibility=hidden
SHLIB_LINK = -lprotobuf-c -ldeflate -lzstd -llz4 -lsnappy

PG_CONFIG ?= pg_config
override with_llvm = no
override autodepend = yes
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

ifeq ($(MAJORVERSION),15)
override CPPFLAGS += -DPGDLLEXPORT='__attribute__((visibility("default")))'
endif

$(DATA_built): $(sort $(wildcard sql/install/*.sql))
	cat $^ >$@

%.pb-c.c %.pb-c.h: %.proto
	protoc-c --proto_path=$(<D) --c_out=$(<D) $<

$(OBJS): | $(PROTO_C)
