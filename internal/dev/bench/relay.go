package main

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// relay is a slow network on loopback. It passes bytes on late, but holds up none behind another,
// so it adds latency and takes away no bandwidth.
type relay struct {
	net.Listener
	target    string
	roundTrip atomic.Int64
}

func startRelay(target string) (*relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &relay{Listener: listener, target: target}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client)
		}
	}()
	return r, nil
}

// setDelay applies to new connections.
func (r *relay) setDelay(roundTrip time.Duration) { r.roundTrip.Store(int64(roundTrip)) }

func (r *relay) serve(client net.Conn) {
	defer client.Close()
	roundTrip := time.Duration(r.roundTrip.Load())
	time.Sleep(roundTrip) // TCP's own handshake
	server, err := net.Dial("tcp", r.target)
	if err != nil {
		return
	}
	var both sync.WaitGroup
	both.Go(func() { forward(server, client, roundTrip/2) })
	both.Go(func() { forward(client, server, roundTrip/2) })
	both.Wait()
}

// forward closes to when from ends, which ends the other direction too.
func forward(to, from net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 4096)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if n > 0 {
				inFlight <- packet{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
			}
			if err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			from.Close()
		}
	}
}
