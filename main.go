// Command terraform-provider-liveboot is a Terraform provider that netboots
// Flatcar and makes a Kubernetes cluster. Given a subcommand, it is that
// provider's standing boot server, or one of the tools that --help lists.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/liveboot/terraform-provider-liveboot/internal/cli"
	"github.com/liveboot/terraform-provider-liveboot/internal/provider"
)

// version is set by the linker, in make build and in a release.
var version = "dev"

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	// Terraform passes no arguments, so all but -debug are for the subcommands.
	flags := flag.NewFlagSet("terraform-provider-liveboot", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	debug := flags.Bool("debug", false, "")
	if flags.Parse(args) != nil || flags.NArg() > 0 {
		return cli.Run(context.Background(), version, args)
	}

	p := provider.New(version, provider.SiteOf)
	err := p.Serve("registry.terraform.io/liveboot/liveboot", *debug)
	if err := errors.Join(err, p.Close()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
