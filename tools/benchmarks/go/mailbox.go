package main

import (
	"log"
	"time"
)

// As in programs/mailbox.cpp.
const mailboxCapacity = 256

// streamMessages returns the nanoseconds of wall time a message from one goroutine to another.
func streamMessages(w work) float64 {
	if w.width != 1 {
		log.Fatal("WIDTH must be 1")
	}
	messages := make(chan uint64, mailboxCapacity)
	go func() { // It ends with the process.
		for serial := uint64(0); ; serial++ {
			messages <- serial
		}
	}()
	var next uint64
	return measure(wallTime, time.Nanosecond, w, func(iterations int) {
		for range iterations {
			if <-messages != next {
				log.Fatal("a message is out of order")
			}
			next++
		}
	})
}
