// The Go contenders. The command line is that of the C++ programs, with the scenario in the contender's place.
package main

import (
	"log"
	"os"
)

var scenarios = map[string]func(work) float64{
	"http_call": httpCalls,
	"mailbox":   streamMessages,
	"tcp_call":  func(w work) float64 { return fanOutCalls("tcp4", readStream, w) },
	"udp_call":  func(w work) float64 { return fanOutCalls("udp4", readMatching, w) },
}

func main() {
	log.SetFlags(0)
	log.SetPrefix(os.Args[0] + ": ")
	if len(os.Args) > 1 && (os.Args[1] == "http_server" || os.Args[1] == "http2_server") {
		serveHTTP(os.Args[2:], os.Args[1] == "http2_server")
	}
	runScenario(scenarios, "http_server [CERTIFICATE KEY], or http2_server")
}
