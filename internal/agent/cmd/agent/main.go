//go:build linux

// Command agent is the program that the provider puts on each node.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	kubelet "github.com/liveboot/terraform-provider-liveboot/internal/addon/kubelet/onnode"
	puppet "github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet/onnode"
	upkeep "github.com/liveboot/terraform-provider-liveboot/internal/addon/upkeep/onnode"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent"
)

func main() {
	syscall.Umask(0o022)
	_ = os.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin")
	// Work goes on when a connection breaks. Were the signals ignored, each program that the agent runs would ignore them too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)

	command, args := "", os.Args[1:]
	if len(args) > 0 {
		command, args = args[0], args[1:]
	}
	if err := run(command, args); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(command string, args []string) error {
	switch command {
	case "upkeep":
		return upkeep.Main(args)
	case "kubelet":
		return kubelet.Main(args)
	case "puppet":
		return puppet.Main(args)
	}
	return agent.Run(command, args)
}
