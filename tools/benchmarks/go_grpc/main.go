// grpc-go in the gRPC scenarios. go_build.py adds go/measure.go, and the code that protoc makes of rpc/bench.proto.

// Outside a module, the runtime would behave as Go 1.20's.
//go:debug default=go1.24

package main

import (
	"log"
	"os"
)

var scenarios = map[string]func(work) float64{
	"grpc_call":         unaryCalls,
	"grpc_stream":       func(w work) float64 { return streamMessages(w, messageSize) },
	"grpc_stream_large": func(w work) float64 { return streamMessages(w, largeMessageSize) },
}

func main() {
	log.SetFlags(0)
	log.SetPrefix(os.Args[0] + ": ")
	if len(os.Args) == 2 && os.Args[1] == "server" {
		serveGreeter()
	}
	if len(os.Args) == 3 && os.Args[1] == "gateway" {
		serveGateway(positive(os.Args[2]))
	}
	runScenario(scenarios, "server, or gateway PORT")
}
