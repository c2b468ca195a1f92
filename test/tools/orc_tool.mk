# Builds build/tool/orc_tool, optimized.  From the top of the tree:  make -f test/tools/orc_tool.mk

KIND = tool
override MAINS =
override SANITIZE =
override COPT += -O2 -fno-strict-aliasing -fwrapv
include test/tools/standalone.mk

all: $(OUT)/orc_tool

$(OUT)/orc_tool: $(OUT)/test/tools/orc_tool.o $(filter $(OUT)/src/orc/%,$(OBJS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(filter-out -lcmocka,$(LDLIBS))

-include $(OUT)/test/tools/orc_tool.d
