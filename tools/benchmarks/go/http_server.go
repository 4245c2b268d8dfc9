package main

import (
	"context"
	"log"
	"net"
	"net/http"
	"runtime/debug"
	"time"
)

// As in common/greeting.h.
var (
	greeting     = []byte("Hello, World!")
	greetingType = []string{"text/plain; charset=utf-8"}
)

// net/http allocates for each request, and by default so small a heap is collected many times a second.
func collectLessOften() { debug.SetGCPercent(400) }

// serveHTTP serves a free loopback port, with TLS if it is given a certificate and a key.
func serveHTTP(files []string, plainHTTP2 bool) {
	if len(files) != 0 && len(files) != 2 {
		log.Fatal("usage: http_server [CERTIFICATE KEY]")
	}
	collectLessOften()
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", func(response http.ResponseWriter, _ *http.Request) {
		response.Header()["Content-Type"] = greetingType
		response.Write(greeting) // The load checks what arrives.
	})
	server := http.Server{
		Handler:      routes,
		ReadTimeout:  30 * time.Second,
		WriteTimeout: 30 * time.Second,
		IdleTimeout:  10 * time.Minute,
	}
	if plainHTTP2 {
		server.Protocols = new(http.Protocols)
		server.Protocols.SetUnencryptedHTTP2(true)
	}
	// TCP keepalive would take four system calls a connection.
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp4", "127.0.0.1:0")
	must(err)
	if len(files) == 0 {
		log.Fatal(server.Serve(listener))
	}
	log.Fatal(server.ServeTLS(listener, files[0], files[1]))
}
