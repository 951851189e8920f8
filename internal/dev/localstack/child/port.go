package child

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come from below the kernel's range for outgoing connections, so that
// none is taken while its process restarts.
const firstPort, lastPort = 15000, 32000

// Port is a loopback TCP port kept for one child. The reservation is a UDP
// socket with the same number: other stacks see it, and it ends with its owner.
type Port struct {
	Number int
	hold   net.PacketConn
}

// ReservePort returns the preferred port if it is free, else any. 0 prefers none.
func ReservePort(preferred int) (*Port, error) {
	var err error
	for try := range 200 {
		p := &Port{Number: preferred}
		if try > 0 || preferred == 0 {
			p.Number = firstPort + rand.IntN(lastPort-firstPort)
		}
		if err = p.reserve(); err == nil {
			return p, nil
		}
	}
	return nil, fmt.Errorf("no free port on 127.0.0.1: %w", err)
}

func (p *Port) reserve() (err error) {
	if p.hold, err = net.ListenPacket("udp", p.Address()); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", p.Address())
	if err != nil {
		return errors.Join(err, p.hold.Close())
	}
	return listener.Close()
}

// Address returns 127.0.0.1:PORT.
func (p *Port) Address() string { return "127.0.0.1:" + strconv.Itoa(p.Number) }

// Release lets others have the port.
func (p *Port) Release() { p.hold.Close() }
