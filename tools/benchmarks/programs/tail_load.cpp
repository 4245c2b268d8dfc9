// The percentage of requests that hedging adds in the tail scenario.

#include <common/tail.h>

int main(int argc, char** argv) { return bench::tail::run<&bench::tail::Outcome::extra_percent>(argc, argv); }
