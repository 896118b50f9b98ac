//go:build linux

// Command testacc runs the lab scenarios one at a time, leaves out those that
// have passed on the same sources, and ends with a table of them all. make
// testacc runs it, in the root of the checkout.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if len(os.Args) > 2 && os.Args[1] == superviseCommand {
		os.Exit(supervise(ctx, os.Args[2:]))
	}

	var r runner
	flag.StringVar(&r.pattern, "run", "TestAcc", "the scenarios to run, as for go test")
	flag.BoolVar(&r.again, "again", false, "forget that they have passed, and run them again")
	flag.BoolVar(&r.status, "status", false, "print the table, and run nothing")
	flag.DurationVar(&r.timeout, "timeout", 2*time.Hour, "how long one scenario may take")
	flag.Parse()
	cache, lab := os.Getenv("LIVEBOOT_CACHE"), os.Getenv("LIVEBOOT_LAB")
	r.store = store(filepath.Join(cache, "testacc", lab))

	var err error
	switch {
	case cache == "" || lab == "":
		err = errors.New("LIVEBOOT_CACHE and LIVEBOOT_LAB must be set; run this through make testacc")
	case flag.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; select scenarios with -run", flag.Arg(0))
	case r.again && r.status:
		err = errors.New("choose one of -again (AGAIN=1) and -status")
	default:
		err = r.run(ctx)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "testacc:", err)
	}
	if len(r.scenarios) == 0 || !printTable(os.Stdout, r.scenarios, r.store) || err != nil {
		os.Exit(1)
	}
}
