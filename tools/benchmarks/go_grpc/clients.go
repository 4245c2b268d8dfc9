package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"log"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
)

// As in rpc/work.h.
const (
	hello            = "Hello "
	largeMessageSize = 1 << 20
	streamTimeout    = 200 * time.Second
)

func dial(port int) *grpc.ClientConn {
	connection, err := grpc.Dial("127.0.0.1:"+strconv.Itoa(port), grpc.WithInsecure(), grpc.WithNoProxy())
	must(err)
	return connection
}

// greet makes one call, and checks its reply.
func greet(deadline context.Context, greeter GreeterClient, name string) string {
	reply, err := greeter.SayHello(deadline, &Person{Name: name})
	must(err)
	if greeted, ok := strings.CutPrefix(reply.Message, hello); !ok || greeted != name {
		log.Fatal("a reply greets someone else")
	}
	return reply.Message
}

func unaryCalls(w work) float64 {
	greeter := NewGreeterClient(dial(w.port))
	var lastID atomic.Uint64
	return measure(cpuTime, time.Microsecond, w, func(iterations int) {
		fanOut(w.width, func() {
			for range iterations {
				deadline, cancel := context.WithTimeout(context.Background(), callTimeout)
				greet(deadline, greeter, strconv.FormatUint(lastID.Add(1), 10))
				cancel()
			}
		})()
	})
}

// echo sends count messages on a stream, while it checks those that come back.
func echo(mirror MirrorClient, size int, count uint64) {
	deadline, cancel := context.WithTimeout(context.Background(), streamTimeout)
	defer cancel()
	stream, err := mirror.Echo(deadline)
	must(err)
	go func() {
		request := Chunk{Data: bytes.Repeat([]byte("x"), size)}
		for number := range count {
			binary.LittleEndian.PutUint64(request.Data, number)
			must(stream.Send(&request))
		}
		must(stream.CloseSend())
	}()

	expected := bytes.Repeat([]byte("x"), size)
	var reply Chunk
	for number := range count {
		must(stream.RecvMsg(&reply))
		binary.LittleEndian.PutUint64(expected, number)
		if !bytes.Equal(reply.Data, expected) {
			log.Fatal("a message differs from the one that was sent")
		}
	}
	if err := stream.RecvMsg(&reply); err != io.EOF {
		log.Fatal("a stream did not end well: ", err)
	}
}

func streamMessages(w work, size int) float64 {
	mirror := NewMirrorClient(dial(w.port))
	return measure(cpuTime, time.Microsecond, w, func(iterations int) {
		fanOut(w.width, func() { echo(mirror, size, uint64(iterations)) })()
	})
}
