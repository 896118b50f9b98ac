//go:build linux

// Rack runs the emulated rack. It needs root.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/container"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/supervisor"
)

// Commands enter the rack by the namespaces of the supervisor's first thread. Locking it
// here keeps it from a goroutine that would move it into another network.
func init() { runtime.LockOSThread() }

func main() {
	root := &cobra.Command{
		Use:               "rack",
		Short:             "An emulated rack of servers, to try and test the provider",
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if os.Geteuid() != 0 {
				return errors.New("the rack needs root")
			}
			return nil
		},
	}
	root.AddCommand(userCommands()...)
	for _, cmd := range innerCommands() {
		cmd.Hidden, cmd.DisableFlagParsing = true, true
		root.AddCommand(cmd)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if exit := new(exec.ExitError); errors.As(err, &exit) && err.Error() == exit.Error() {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "rack:", err)
		os.Exit(1)
	}
}

// innerCommands are the rack's own processes.
func innerCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:  "keep PLAN",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var plan lab.Plan
			if err := json.Unmarshal([]byte(args[0]), &plan); err != nil {
				return err
			}
			return supervisor.Keep(cmd.Context(), plan, os.Stdin, os.Stdout)
		},
	}, {
		Use:  "supervise",
		RunE: func(cmd *cobra.Command, _ []string) error { return supervisor.Run(cmd.Context(), os.Stdin, os.Stdout) },
	}, {
		Use:  "firmware DIR DEVICE CGROUP...",
		Args: cobra.MinimumNArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			return container.Firmware(cmd.Context(), args[0], args[1], args[2:], os.Stdout)
		},
	}, {
		Use:  "chassis MACHINE WORD...",
		Args: cobra.MinimumNArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			rack, err := lab.Attach()
			if err != nil {
				return err
			}
			answer, err := rack.Chassis(lab.ChassisCall{Machine: args[0], Words: args[1:]})
			fmt.Println(answer)
			return err
		},
	}}
}
