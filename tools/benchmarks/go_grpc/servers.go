package main

import (
	"context"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc"
)

func listen() net.Listener {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	must(err)
	return listener
}

type greeter struct{ UnimplementedGreeterServer }

func (greeter) SayHello(_ context.Context, person *Person) (*Greeting, error) {
	return &Greeting{Message: hello + person.Name}, nil
}

func serveGreeter() {
	server := grpc.NewServer()
	RegisterGreeterServer(server, greeter{})
	log.Fatal(server.Serve(listen()))
}

var names = [...]string{"Ada", "Alan", "Barbara", "Dennis", "Edsger", "Grace", "Ken", "Leslie"}

// serveGateway does what examples/gateway.cpp does.
func serveGateway(backendPort int) {
	backend := NewGreeterClient(dial(backendPort))
	contentType := []string{"text/plain; charset=utf-8"}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /hello", func(response http.ResponseWriter, request *http.Request) {
		deadline, cancel := context.WithTimeout(request.Context(), callTimeout)
		defer cancel()
		var messages [len(names)]string
		var calls sync.WaitGroup
		calls.Add(len(messages))
		for index := range messages {
			go func(index int) {
				messages[index] = greet(deadline, backend, names[index])
				calls.Done()
			}(index)
		}
		calls.Wait()
		body := make([]byte, 0, 128)
		for _, message := range messages {
			body = append(append(body, message...), '\n')
		}
		response.Header()["Content-Type"] = contentType
		response.Write(body) // The load checks what arrives.
	})
	server := http.Server{
		Handler:      routes,
		ReadTimeout:  30 * time.Second,
		WriteTimeout: 30 * time.Second,
		IdleTimeout:  10 * time.Minute,
	}
	log.Fatal(server.Serve(listen()))
}
