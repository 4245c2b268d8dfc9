package main

import (
	"bytes"
	"encoding/binary"
	"io"
	"log"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// As in common/exchange.h.
const (
	idSize         = 8
	callsPerParent = 16
)

// A connection carries its own buffers, so that a call allocates none.
type connection struct {
	net.Conn
	request []byte
	reply   [2 * messageSize]byte
}

// A reader waits for the reply to the connection's request and returns its length.
type reader func(*connection) (int, error)

func readStream(c *connection) (int, error) {
	return io.ReadAtLeast(c.Conn, c.reply[:], messageSize)
}

func readMatching(c *connection) (int, error) {
	for {
		size, err := c.Read(c.reply[:])
		if err != nil || bytes.HasPrefix(c.reply[:size], c.request[:idSize]) {
			return size, err
		}
	}
}

// A client pools its connections, and reuses the newest first.
type client struct {
	read   reader
	lastID atomic.Uint64
	mutex  sync.Mutex
	idle   []*connection
}

func (p *client) take() *connection {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	c := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return c
}

func (p *client) put(c *connection) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, c)
}

func (p *client) call() {
	c := p.take()
	binary.LittleEndian.PutUint64(c.request, p.lastID.Add(1))
	must(c.SetDeadline(time.Now().Add(callTimeout)))
	_, err := c.Write(c.request)
	must(err)
	size, err := p.read(c)
	must(err)
	if !bytes.Equal(c.reply[:size], c.request) {
		log.Fatal("a reply differs from its request")
	}
	p.put(c)
}

func fanOutCalls(network string, read reader, w work) float64 {
	pool := &client{read: read}
	for range w.width {
		conn, err := net.DialTimeout(network, "127.0.0.1:"+strconv.Itoa(w.port), callTimeout)
		must(err)
		pool.put(&connection{Conn: conn, request: bytes.Repeat([]byte("x"), messageSize)})
	}
	return measureFanOut(w, pool.call)
}

// measureFanOut returns the CPU microseconds a call, when parents each fan out 16 of them, over and over.
func measureFanOut(w work, call func()) float64 {
	if w.width%callsPerParent != 0 || w.port == 0 {
		log.Fatal("WIDTH must be a multiple of 16, and PORT the one that bench_echo_backend prints")
	}
	return measure(cpuTime, time.Microsecond, w, func(iterations int) {
		fanOut(w.width/callsPerParent, func() {
			callAll := fanOut(callsPerParent, call)
			for range iterations {
				callAll()
			}
		})()
	})
}
