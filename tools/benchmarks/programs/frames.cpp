// The median frame time in milliseconds. common/frames.h has the work.

#include <common/frames.h>

int main(int argc, char** argv) { return bench::Frames<50>::run(argc, argv); }
