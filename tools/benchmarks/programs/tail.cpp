// The p99 milliseconds of a fan-out to backends that are sometimes slow.

#include <common/tail.h>

int main(int argc, char** argv) { return bench::tail::run<&bench::tail::Outcome::p99_ms>(argc, argv); }
