// The 99th percentile of the frame times in milliseconds. common/frames.h has the work.

#include <common/frames.h>

int main(int argc, char** argv) { return bench::Frames<99>::run(argc, argv); }
