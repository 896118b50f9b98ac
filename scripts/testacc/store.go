//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// outcome is empty for a scenario that has not run.
type outcome string

const (
	passed    outcome = "passed"
	failed    outcome = "failed"
	skipped   outcome = "skipped"
	partlyRun outcome = "partly run"
)

type result struct {
	Outcome outcome
	Took    time.Duration
	Ended   time.Time
	Commit  string
}

// store is the directory of one kind of lab. For each scenario it has the last
// log, and a result for each key: a digest of the sources, or lastPassKey.
type store string

const lastPassKey = "last-pass"

func (s store) log(name string) string { return filepath.Join(string(s), name+".log") }

func (s store) path(name, key string) string {
	return filepath.Join(string(s), "results", name+"."+key+".json")
}

// lock makes the store, and keeps other runs out until the file is closed.
func (s store) lock() (*os.File, error) {
	if err := os.MkdirAll(filepath.Join(string(s), "results"), 0o755); err != nil {
		return nil, err
	}
	dir, err := os.Open(filepath.Dir(string(s)))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = dir.Close()
		return nil, fmt.Errorf("another make testacc is running; wait for it, or stop it (locking %s: %w)", dir.Name(), err)
	}
	return dir, nil
}

func (s store) load(name, key string) (r result, err error) {
	data, err := os.ReadFile(s.path(name, key))
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return result{}, fmt.Errorf("%s is damaged; remove it: %w", s.path(name, key), err)
	}
	return r, nil
}

func (s store) forget(name, key string) error { return os.Remove(s.path(name, key)) }

func (s store) save(name, key string, r result) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if r.Outcome == passed {
		if err := replace(s.path(name, lastPassKey), data); err != nil {
			return err
		}
	}
	return replace(s.path(name, key), data)
}

// replace writes a file whole or not at all, and to last through a power cut.
func replace(path string, data []byte) error {
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
