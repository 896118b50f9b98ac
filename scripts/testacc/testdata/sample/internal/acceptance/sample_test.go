// Package acceptance has a scenario for each way to end.
package acceptance

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

func TestAccFail(t *testing.T) { t.Error("the cause") }

func TestAccPass(t *testing.T) {
	t.Log("chatter")
	if built, err := os.ReadFile("../../bin/provider"); string(built) != "good\n" {
		t.Errorf("got %q and %v", built, err)
	}
}

// TestAccRack starts a process that would outlive it, as a released rack does.
// The file SAMPLE_RACK is locked for as long as either of them lives.
func TestAccRack(t *testing.T) {
	if os.Getenv("SAMPLE_RACK") == "" {
		return
	}
	lock, err := os.Create(os.Getenv("SAMPLE_RACK"))
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		t.Fatal(err)
	}
	rack := exec.Command("sleep", "3600")
	rack.ExtraFiles, rack.SysProcAttr = []*os.File{lock}, &syscall.SysProcAttr{Setsid: true}
	if err := rack.Start(); err != nil {
		t.Fatal(err)
	}
	t.Log("the rack is up")
	time.Sleep(time.Hour)
}

func TestAccRelease(t *testing.T) {}

func TestAccSkip(t *testing.T) { t.Skip("needs a rack") }

func TestAccSkipInside(t *testing.T) { t.Run("tofu", TestAccSkip) }

func TestAccStages(t *testing.T) {
	t.Run("first", func(*testing.T) {})
	t.Run("second", func(*testing.T) {})
}

func TestAccExit(t *testing.T) { os.Exit(0) }

// TestAccEdit plays a developer who works while a scenario runs.
func TestAccEdit(t *testing.T) {
	if output, err := exec.Command("sh", "-c", os.Getenv("SAMPLE_EDIT")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestAccReleaseEdit(t *testing.T) { TestAccEdit(t) }
