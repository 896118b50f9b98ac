package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/liveboot/terraform-provider-liveboot/internal/backup"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/site"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func backupCommand() *cobra.Command {
	var (
		flags clusterFlags
		keys  []string
	)
	command := &cobra.Command{
		Use:   "backup --controller ADDRESS --recipient KEY FILE",
		Short: "Save etcd's data and the cluster's CAs as one encrypted file",
		Long: "Save etcd's data and the cluster's CAs as one file, encrypted with age, for a cluster's restore_from.\n\n" +
			"It does what the action liveboot_backup does, and changes no machine.",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			recipients, err := backup.ParseRecipients(keys...)
			if err != nil {
				return fmt.Errorf("--recipient: %w", err)
			}
			return flags.withCluster(command.Context(), command.ErrOrStderr(), func(clusters site.Clusters, c spec.Cluster) ([]notice.Warning, error) {
				return clusters.Backup(command.Context(), c, args[0], recipients)
			})
		},
	}
	command.Flags().StringArrayVar(&keys, "recipient", nil, "public key of age, whose secret key is to open the backup (required; may be repeated)")
	flags.addFlags(command)
	return command
}
