//go:build linux

package serving

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/bench"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// The sizes of the inventories. Each holds the first machines of the next.
const few, usual, many = 100, 1000, 10000

const (
	imageBytes = 400e6
	loaderName = "snponly.efi"
)

// site is what the servers serve, in the suite's directory and in memory.
type site struct {
	bench.Env
	machines      []machine
	release       flatcar.Release
	image, loader []byte
}

type machine struct {
	mac              net.HardwareAddr
	address          [4]byte
	script, ignition []byte
}

// id is the MAC as URLs and file names have it.
func (m machine) id() string { return strings.ReplaceAll(m.mac.String(), ":", "-") }

func (s *site) path(names ...string) string { return filepath.Join(s.Dir, filepath.Join(names...)) }

func (s *site) inventory(machines int) string { return s.path(fmt.Sprint("inventory-", machines)) }

func newSite(ctx context.Context, env bench.Env) (s *site, err error) {
	s = &site{Env: env, image: make([]byte, imageBytes)}
	rand.Read(s.image)
	if s.loader, err = os.ReadFile(filepath.Join(bootserver.DefaultIPXEDirectory, loaderName)); err != nil {
		return nil, fmt.Errorf("%w; install the ipxe package", err)
	}
	for _, step := range []func(context.Context) error{s.cacheImage, s.writeInventories, s.learnScripts, s.writeBaselines} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// writeInventories writes the entries' files itself, where the store would sync
// the disk for each.
func (s *site) writeInventories(ctx context.Context) error {
	cluster := spec.Cluster{
		ID: "0123abcd", Name: "bench", OSChannel: s.release.Channel, OSVersion: s.release.Version,
		SSHAuthorizedKeys: []string{"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"},
	}
	const model = "node-model"
	node := spec.Node{
		Member:  spec.Member{Name: model, Role: spec.Worker, Address: "10.1.0.1"},
		Machine: spec.Machine{MAC: "52:54:00:00:00:01", Architecture: s.release.Architecture},
	}
	config, err := ignition.Render(cluster, node)
	if err != nil {
		return err
	}
	if !bytes.Contains(config, []byte(model)) {
		return errors.New("the Ignition config does not hold the node's name, so all machines would have the same")
	}
	for _, size := range []int{few, usual, many} {
		err = errors.Join(err, inventory.New(s.inventory(size)).Prepare())
	}
	for i := 0; i < many && err == nil; i++ {
		high, low := byte(i/250), byte(i%250+1)
		node.Name = fmt.Sprintf("node-%05d", i)
		m := machine{
			mac: net.HardwareAddr{0x52, 0x54, 0, 0, high, low}, address: [4]byte{10, 1, high, low},
			ignition: bytes.ReplaceAll(config, []byte(model), []byte(node.Name)),
		}
		s.machines = append(s.machines, m)
		var entry []byte
		entry, err = json.Marshal(inventory.Entry{
			MAC: spec.MAC(m.mac.String()), ClusterID: cluster.ID, Name: node.Name, Generation: "1",
			Release: s.release, KernelArgs: ignition.KernelArgs(cluster, node), Ignition: m.ignition,
		})
		for _, size := range []int{few, usual, many} {
			if i < size {
				err = errors.Join(err, ctx.Err(), write(filepath.Join(s.inventory(size), "entries", m.id()+".json"), entry))
			}
		}
	}
	return err
}

// learnScripts asks liveboot, so that nginx can serve the same bytes.
func (s *site) learnScripts(ctx context.Context) error {
	return s.with(ctx, s.liveboot(many), func(process) error {
		// The transport would dial from another thread, in another namespace.
		conn, err := net.Dial("tcp", web.String())
		if err != nil {
			return err
		}
		defer conn.Close()
		transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
		for i, m := range s.machines {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+web.String()+"/ipxe?mac="+m.id(), nil)
			if err != nil {
				return err
			}
			response, err := transport.RoundTrip(request)
			if err != nil {
				return err
			}
			script, err := io.ReadAll(response.Body)
			if err := errors.Join(err, response.Body.Close()); err != nil {
				return err
			}
			if !bytes.HasPrefix(script, []byte("#!ipxe")) || !bytes.Contains(script, []byte(m.id())) {
				return fmt.Errorf("the script of %s is %q", m.mac, script)
			}
			s.machines[i].script = script
		}
		return nil
	})
}

func (s *site) writeBaselines(context.Context) error {
	err := errors.Join(write(s.path("nginx.conf"), nginxConfig), write(s.path("dnsmasq.conf"), dnsmasqConfig))
	for i := 0; i < usual && err == nil; i++ {
		m := s.machines[i]
		err = errors.Join(
			write(s.path("www", "ipxe", m.id()), m.script),
			write(s.path("www", "ignition", m.id()), m.ignition),
			// Links keep it one file, in the same pages.
			os.MkdirAll(s.path("tftp", m.id()), 0o755),
			os.Symlink(filepath.Join(bootserver.DefaultIPXEDirectory, loaderName), s.path("tftp", m.id(), loaderName)),
		)
	}
	return err
}

func write(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(name, content, 0o644)
}
