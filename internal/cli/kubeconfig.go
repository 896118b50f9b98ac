package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/liveboot/terraform-provider-liveboot/internal/cluster"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/site"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func kubeconfigCommand() *cobra.Command {
	var (
		flags      clusterFlags
		user, text string
	)
	command := &cobra.Command{
		Use:   "kubeconfig --controller ADDRESS --user NAME FILE",
		Short: "Write an administrator's kubeconfig for a person",
		Long: "Write an administrator's kubeconfig for a person, whose name the audit log shows.\n" +
			"It works until its lifetime ends, or the cluster's kubeconfig_version is raised.\n\n" +
			"A kubeconfig at FILE is added to, and keeps its other entries. FILE may be - for standard output.",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			name, err := spec.ParsePerson(user)
			if err != nil {
				return fmt.Errorf("--user: %w", err)
			}
			lifetime, err := spec.ParsePersonLifetime(text)
			if err != nil {
				return fmt.Errorf("--lifetime: %w", err)
			}
			ctx, cancel := context.WithTimeout(command.Context(), 2*time.Minute)
			defer cancel()
			return flags.withCluster(ctx, command.ErrOrStderr(), func(clusters site.Clusters, c spec.Cluster) ([]notice.Warning, error) {
				k, err := clusters.PersonKubeconfig(ctx, c, name, lifetime)
				if err == nil {
					err = deliver(command, args[0], k, c.Name, name)
				}
				return k.Warnings, err
			})
		},
	}
	command.Flags().StringVar(&user, "user", "", "the person's name (required)")
	command.Flags().StringVar(&text, "lifetime", spec.DefaultPersonLifetime, "how long the kubeconfig lasts, from 1m to 365d")
	flags.addFlags(command)
	return command
}

func deliver(command *cobra.Command, path string, k cluster.Kubeconfig, clusterName, person string) error {
	config := k.Config(clusterName, person+"@"+clusterName)
	if path == "-" {
		content, err := clientcmd.Write(config)
		if err == nil {
			_, err = command.OutOrStdout().Write(content)
		}
		return err
	}
	current, err := addToKubeconfig(path, config)
	if err != nil {
		return fmt.Errorf("%s was left as it is: %w", path, err)
	}
	fmt.Fprintf(command.ErrOrStderr(), "The context %q in %s works until %s.\n", config.CurrentContext, path, k.Expires.UTC().Format(time.RFC3339))
	if current != config.CurrentContext {
		fmt.Fprintf(command.ErrOrStderr(), "The current context is still %q. To switch, run kubectl config use-context.\n", current)
	}
	return nil
}
