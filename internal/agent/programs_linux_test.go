package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/packed"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

func (m *machine) hasOurAgent(path string) bool {
	return packed.Has(m.sh(`sha256sum <"$1" | cut -c -64`, path))
}

func TestALookGivesANodeNoAgent(t *testing.T) {
	m := newMachine(t, 5*gib)
	inState(t, m.reboot(), nodeapi.Absent)
	if text, err := m.ReadFile(t.Context(), "/etc/motd"); string(text) != "stock\n" || err != nil {
		t.Errorf("got %q, %v", text, err)
	}
	m.expect("persist", `ls /var/liveboot/bin`)
}

func TestAnotherAgentIsReplacedInPlaceAndANewerOneIsNot(t *testing.T) {
	const stored = "/persist/agent/current"
	m := openMachine(t)
	for name, change := range map[string]string{
		"another build": `cp "$1" "$1.new"; echo >>"$1.new"`,
		"damaged":       `head -c 1000 "$1" >"$1.new"`,
	} {
		m.sh(change+`; chmod +x "$1.new"; mv "$1.new" "$1"; cp "$1" "$2"`, nodeapi.AgentPath, stored)
		m.Host = host.New(m.login)
		if m.claim(noConsent); !m.hasOurAgent(nodeapi.AgentPath) || !m.hasOurAgent(stored) {
			t.Errorf("an agent that is %s was not replaced", name)
		}
	}

	m.sh(`rm "$1"; printf '#!/bin/sh\necho "{\\"revision\\": $(('$2' + 1))}"; cat\n' >"$1"; chmod +x "$1"`, nodeapi.AgentPath, fmt.Sprint(nodeapi.Revision))
	m.Host = host.New(m.login)
	if contains(t, fmt.Sprint(m.putFiles()), "upgrade the provider"); m.hasOurAgent(nodeapi.AgentPath) {
		t.Error("a newer agent was replaced")
	}
}

func TestAPartitionWithNoSoundAgentKeepsItsHostKeyAndIsMendedByAClaim(t *testing.T) {
	for _, harm := range []string{`rm -r /persist/agent`, `echo >>/persist/agent/current`} {
		t.Run(harm, func(t *testing.T) {
			m := openMachine(t)
			m.sh(write+"; "+harm, "/srv/a")
			inState(t, m.reboot(), nodeapi.Unusable, "no agent", "an apply")
			m.expect("key 1", `cat /etc/ssh/ssh_host_ed25519_key; [[ ! -e /run/liveboot/open ]]`)
			if m.claim(allowWipe).Fresh {
				t.Error("the partition was formatted")
			}
			inState(t, m.reboot(), nodeapi.Open)
			m.expect("", same, "/srv/a")
		})
	}
}

func TestASnapshotThatEndsEarlyIsNotKept(t *testing.T) {
	m := openMachine(t)
	if m.do(nodeapi.PutSnapshot{Content: strings.NewReader("half"), Size: 8}) == nil {
		t.Error("half a snapshot was taken")
	}
	m.expect("", `ls -A /var/lib/etcd`)
	check(t, m.do(nodeapi.PutSnapshot{Content: strings.NewReader("whole"), Size: 5}))
	m.expect("whole", `cat /var/lib/etcd/.liveboot-snapshot`)
}
