# Builds the unit tests and the fuzzers, which link src/orc and src/layout without PostgreSQL.
# Run from the top of the tree:  make -f test/tools/standalone.mk KIND=unit (or KIND=fuzz)

OUT = build/$(KIND)
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all
CPPFLAGS = -D_GNU_SOURCE -I$(OUT)/src -Isrc
CFLAGS = -std=gnu11 -g -O1 -fno-omit-frame-pointer -Wall -Wmissing-prototypes \
	-Wdeclaration-after-statement $(SANITIZE) $(COPT)
LDLIBS = -lprotobuf-c -ldeflate -lzstd -llz4 -lsnappy -lm

ifeq ($(KIND),fuzz)
CC = clang
SANITIZE += -fsanitize=fuzzer-no-link
LDFLAGS = -fsanitize=fuzzer
MAINS = $(wildcard test/fuzz/fuzz_*.c)
else
LDLIBS += -lcmocka
MAINS = $(wildcard test/unit/test_*.c)
endif

PROGRAMS = $(MAINS:test/$(KIND)/%.c=$(OUT)/%)
PROTO_C = $(patsubst %.proto,$(OUT)/%.pb-c.c,$(wildcard src/orc/*.proto))
# Any other C file beside the programs is support code for all of them.
SOURCES = $(filter-out %.pb-c.c $(MAINS),$(wildcard src/orc/*.c src/layout/*.c test/$(KIND)/*.c))
OBJS = $(SOURCES:%.c=$(OUT)/%.o) $(PROTO_C:.c=.o)

.PHONY: all
.SECONDARY:
all: $(PROGRAMS)

$(PROGRAMS): $(OUT)/%: $(OUT)/test/$(KIND)/%.o $(OBJS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(OUT)/%.pb-c.c $(OUT)/%.pb-c.h: %.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(PROTO_C:.c=.o): %.o: %.c
	$(CC) $(CFLAGS) $(CPPFLAGS) -c -o $@ $<

$(OUT)/%.o: %.c test/tools/standalone.mk | $(PROTO_C)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<

-include $(OBJS:.o=.d) $(MAINS:%.c=$(OUT)/%.d)
