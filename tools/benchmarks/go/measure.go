// This file is a part of go_grpc too.

package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// As in common/exchange.h.
const (
	messageSize = 64
	callTimeout = 5 * time.Second
)

type work struct {
	width      int // Goroutines or connections.
	iterations int // Operations that each of them makes.
	port       int // The backend's, on 127.0.0.1.
}

// runScenario prints the figure of the scenario that the command line names.
func runScenario(scenarios map[string]func(work) float64, otherUses string) {
	if len(os.Args) < 4 || len(os.Args) > 5 || scenarios[os.Args[1]] == nil {
		log.Fatal("usage: SCENARIO WIDTH ITERATIONS [PORT], ", otherUses)
	}
	w := work{width: positive(os.Args[2]), iterations: positive(os.Args[3])}
	if len(os.Args) == 5 {
		w.port = positive(os.Args[4])
	}
	fmt.Println(scenarios[os.Args[1]](w))
}

func positive(text string) int {
	value, err := strconv.Atoi(text)
	if err != nil || value <= 0 {
		log.Fatal("not a positive number in range: ", text)
	}
	return value
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// cpuTime is the user and system time of all the threads of this process.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

var processStart = time.Now()

func wallTime() time.Duration { return time.Since(processStart) }

// measure calls repeat twice, first briefly to warm up, and returns the second's time an operation.
func measure(clock func() time.Duration, unit time.Duration, w work, repeat func(iterations int)) float64 {
	repeat(w.iterations/10 + 1)
	start := clock()
	repeat(w.iterations)
	return float64(clock()-start) / float64(unit) / float64(w.width*w.iterations)
}

// fanOut returns a function that runs count tasks side by side and waits for all, without allocating.
func fanOut(count int, task func()) func() {
	var group sync.WaitGroup
	child := func() {
		task()
		group.Done()
	}
	return func() {
		group.Add(count)
		for range count {
			go child()
		}
		group.Wait()
	}
}
