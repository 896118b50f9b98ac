//go:build linux

package acceptance

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// tryOn runs a script as root on a machine, whatever its host key.
func (s *machineBench) tryOn(name, script string) (string, error) {
	user := "core"
	if s.machine(name).Rented {
		user = "debian"
	}
	return s.try(script, "ssh", "-F", "none", "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null",
		"-o", "LogLevel=error", "-o", "ConnectTimeout=20", user+"@"+s.machine(name).Address(), "sudo bash -e")
}

func (s *machineBench) on(name, script string) string {
	s.Helper()
	output, err := s.tryOn(name, script)
	if err != nil {
		s.Fatalf("on %s: %s: %v\n%s", name, script, err, output)
	}
	return output
}

func (s *machineBench) awaitSSH(name string) {
	s.Helper()
	s.eventually(name+"'s sshd", func() error {
		_, err := s.tryOn(name, "true")
		return err
	})
}

func (s *machineBench) ipmitool(name string, args ...string) {
	s.Helper()
	s.run("ipmitool", append([]string{"-I", "lanplus", "-C", "3", "-U", lab.BMCUsername, "-E", "-H", s.machine(name).BMCAddress()}, args...)...)
}

func (s *machineBench) do(action lab.Action, names ...string) {
	s.Helper()
	for _, name := range names {
		s.must(s.Rack.Do(name, action))
	}
}

func (s *machineBench) report(name string) lab.Report {
	s.Helper()
	report, err := s.Rack.Report(name)
	s.must(err)
	return report
}

// untouched returns a check that these machines have neither booted since, nor
// had an order through their BMCs.
func (s *machineBench) untouched(names ...string) (check func()) {
	s.Helper()
	before := map[string]string{}
	for _, name := range names {
		before[name] = fmt.Sprintf("%+v", s.report(name))
	}
	return func() {
		s.Helper()
		for _, name := range names {
			s.equal(name, fmt.Sprintf("%+v", s.report(name)), before[name])
		}
	}
}

// bmcSees returns a check that a machine's BMC has had this order since.
func (s *machineBench) bmcSees(name, order string) (check func()) {
	s.Helper()
	earlier := len(s.report(name).BMCWrites)
	return func() {
		s.Helper()
		if since := s.report(name).BMCWrites[earlier:]; !slices.Contains(since, order) {
			s.Errorf("%s's BMC saw %q, without %q", name, since, order)
		}
	}
}

// onDisk runs a shell command on the file of a disk whose machine is off.
func (s *machineBench) onDisk(name string, index int, command string) string {
	s.Helper()
	s.do(lab.SyncDisks, name)
	defer s.do(lab.SyncDisks, name)
	return s.run("sh", "-ec", command, "sh", s.machine(name).Disks[index].File())
}

// eachBlock visits the blocks of a disk that are not all zeros, without reading its holes.
func (s *machineBench) eachBlock(name string, index int, visit func(offset int64, block []byte)) {
	s.Helper()
	s.do(lab.SyncDisks, name)
	disk, err := os.Open(s.machine(name).Disks[index].File())
	s.must(err)
	defer disk.Close()

	block, zeros := make([]byte, 4096), make([]byte, 4096)
	for offset := int64(0); ; offset += int64(len(block)) {
		if offset, err = disk.Seek(offset, unix.SEEK_DATA); errors.Is(err, unix.ENXIO) {
			return
		}
		s.must(err)
		_, err = io.ReadFull(disk, block)
		s.must(err)
		if !bytes.Equal(block, zeros) {
			visit(offset, block)
		}
	}
}

// diskDigest covers every byte of a disk.
func (s *machineBench) diskDigest(name string, index int) string {
	s.Helper()
	sum := sha256.New()
	s.eachBlock(name, index, func(offset int64, block []byte) { fmt.Fprintf(sum, "%d %s", offset, block) })
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// blocksWith counts the blocks of a disk that have a text, in a file or not.
func (s *machineBench) blocksWith(name string, index int, text string) (count int) {
	s.Helper()
	s.eachBlock(name, index, func(_ int64, block []byte) {
		if bytes.Contains(block, []byte(text)) {
			count++
		}
	})
	return count
}

// unchanged returns a check that these disks of a machine are byte for byte the same.
func (s *machineBench) unchanged(name string, disks ...int) (check func()) {
	s.Helper()
	before := map[int]string{}
	for _, i := range disks {
		before[i] = s.diskDigest(name, i)
	}
	return func() {
		s.Helper()
		for _, i := range disks {
			s.equal("the content of disk "+s.machine(name).Disks[i].Serial, s.diskDigest(name, i), before[i])
		}
	}
}

const makeForeignFilesystem = `mkfs.ext4 -q -F -L photos -E lazy_itable_init=1,lazy_journal_init=1 "$1" 64M`
