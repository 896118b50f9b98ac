package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/site"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func joinCommand() *cobra.Command {
	var (
		flags clusterFlags
		text  string
	)
	command := &cobra.Command{
		Use:   "join-command --controller ADDRESS",
		Short: "Print a kubeadm command that joins a worker",
		Long:  "Make a short-lived token, and print a command that joins a machine as a worker when it is run there as root.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			lifetime, err := spec.ParseLifetime(text)
			if err != nil {
				return fmt.Errorf("--lifetime: %w", err)
			}
			ctx, cancel := context.WithTimeout(command.Context(), 2*time.Minute)
			defer cancel()
			return flags.withCluster(ctx, command.ErrOrStderr(), func(clusters site.Clusters, c spec.Cluster) ([]notice.Warning, error) {
				invitation, err := clusters.Invite(ctx, c, spec.Worker, lifetime)
				if err == nil {
					_, err = fmt.Fprintln(command.OutOrStdout(), invitation.Command())
				}
				return invitation.Warnings, err
			})
		},
	}
	command.Flags().StringVar(&text, "lifetime", spec.DefaultTokenLifetime, "how long the token lasts, up to 24h")
	flags.addFlags(command)
	return command
}
