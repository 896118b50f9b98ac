package sshconn

import (
	"errors"
	"fmt"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func TestARackFinishesBehindABusyBastionThatDropsOnce(t *testing.T) {
	if runtime.GOOS != "linux" {
		testenv.Missing(t, "Linux, where all of 127.0.0.0/8 is local")
	}
	const size, maxStartups = 23, 3
	var nodes []*server
	s, key, service := newServer(t), newKey(t), startEcho(t)
	config := Config{PrivateKey: key.private, User: s.config.User}
	for i := range size {
		node := newServer(t)
		node.write(t, "authorized_keys", key.public)
		node.serve(t, fmt.Sprintf("127.0.0.%d:%d", i+1, config.Port))
		config.Port, nodes = node.config.Port, append(nodes, node)
	}
	s.configure(t, fmt.Sprint("MaxStartups ", maxStartups))
	s.daemon(t)
	config.Bastion = s.asBastion()
	p := startProxy(t, &config.Bastion.Port)
	d := newDialer(t, config)

	// Other people's handshakes take all the room at first.
	var others []net.Conn
	for range maxStartups {
		conn := must(net.Dial("tcp", local(s.config.Port)))(t)
		defer conn.Close()
		must(conn.Read(make([]byte, 1)))(t)
		others = append(others, conn)
	}

	var halfway, dropped, finished sync.WaitGroup
	halfway.Add(size / 2)
	dropped.Go(func() {
		halfway.Wait()
		p.drop()
	})
	work := func(i int, pause func()) error {
		conn, err := d.Dial(t.Context(), fmt.Sprint("127.0.0.", i+1), nodes[i].host.public)
		if err != nil {
			return err
		}
		defer conn.Close()
		if err := echo(t.Context(), conn, service); err != nil {
			// A tunnel just ends, and the next command tells why.
			_, why := conn.Run(t.Context(), nil, "true")
			return errors.Join(err, why)
		}
		pause()
		_, err = conn.Run(t.Context(), nil, "true")
		return err
	}
	for i := range size {
		finished.Go(func() {
			pause := func() {}
			if i < size/2 {
				pause = sync.OnceFunc(func() {
					halfway.Done()
					dropped.Wait()
				})
				defer pause()
			}
			err := work(i, pause)
			if fault, ok := errors.AsType[*BastionError](err); ok && !fault.Permanent {
				err = work(i, pause)
			} else if i < size/2 {
				t.Errorf("node %d took the drop for %v", i, err)
			}
			if err != nil {
				t.Errorf("node %d: %v", i, err)
			}
		})
	}
	eventually(t, "sshd has turned us away", func() bool { return p.accepted.Load() > 1 })
	for _, conn := range others {
		_ = conn.Close()
	}
	finished.Wait()
	if log := s.log(t); strings.Count(log, "Accepted publickey") != 2 || !strings.Contains(log, "MaxStartups") {
		t.Error("want a handshake dropped by MaxStartups, one login before the drop, and one after")
	}
}
