package cli

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
)

//go:embed help/serve.txt
var serveHelp string

func serveCommand(version string) *cobra.Command {
	var (
		config                          bootserver.Config
		apiAddress, logLevel, logFormat string
		loaders                         []string
	)
	command := &cobra.Command{
		Use:   "serve --directory DIRECTORY",
		Short: "Run a standing boot server",
		Long:  serveHelp,
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if config.Directory == "" {
				return errors.New("--directory is required: it says where to keep the inventory, the images and the token")
			}
			if config.HTTPPort < 1 || config.HTTPPort > 65535 {
				return fmt.Errorf("--http-port is %d, and must be from 1 to 65535", config.HTTPPort)
			}
			if config.DisableTFTP && !config.DisableDHCP {
				return errors.New("--no-tftp needs --no-proxy-dhcp, because proxyDHCP sends firmware to this server's TFTP port")
			}
			log, err := newLogger(command.ErrOrStderr(), logLevel, logFormat)
			if err != nil {
				return err
			}
			if config.IPXELoaders, err = parseLoaders(loaders); err != nil {
				return fmt.Errorf("--ipxe-loader: %w", err)
			}
			ctx := command.Context()
			log.InfoContext(ctx, "starting", "version", version, "directory", config.Directory)
			if err := bootserver.Serve(ctx, config, apiAddress, log); err != nil {
				return failure{err}
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&config.Directory, "directory", "", "where to keep the inventory, the images and the token (required)")
	flags.StringVar(&config.Address, "address", "", "IPv4 address to boot machines from (default: the one that faces each machine)")
	flags.IntVar(&config.HTTPPort, "http-port", bootserver.DefaultHTTPPort, "port for scripts, images, Ignition configs and the status page")
	flags.StringVar(&apiAddress, "api-address", bootserver.DefaultAPIAddress, "host:port of the API that the provider calls")
	flags.StringVar(&config.IPXEDirectory, "ipxe-directory", "", "where the iPXE loaders are (default: "+strings.Join(bootserver.IPXEDirectories, ", then ")+")")
	flags.StringArrayVar(&loaders, "ipxe-loader", nil, "download a loader: `FIRMWARE=URL,SHA256`, once each for bios, uefi-amd64 or uefi-arm64")
	flags.BoolVar(&config.DisableDHCP, "no-proxy-dhcp", false, "do not run proxyDHCP; the site's DHCP server names the boot files")
	flags.BoolVar(&config.DisableTFTP, "no-tftp", false, "do not run TFTP either; the site's TFTP server has the loaders")
	flags.StringVar(&logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&logFormat, "log-format", "text", "text or json")
	return command
}

func parseLoaders(values []string) (map[netboot.Firmware]bootserver.Download, error) {
	loaders := map[netboot.Firmware]bootserver.Download{}
	for _, value := range values {
		name, source, _ := strings.Cut(value, "=")
		comma := strings.LastIndex(source, ",")
		if comma < 0 {
			return nil, errors.New("write it as FIRMWARE=URL,SHA256")
		}
		firmware, firmwareErr := netboot.ParseFirmware(name)
		url, urlErr := bootserver.ParseLoaderURL(source[:comma])
		sum, sumErr := bootserver.ParseSHA256(source[comma+1:])
		if err := errors.Join(firmwareErr, urlErr, sumErr); err != nil {
			return nil, err
		}
		if _, twice := loaders[firmware]; twice {
			return nil, fmt.Errorf("there are two loaders for %s; remove one", firmware)
		}
		loaders[firmware] = bootserver.Download{URL: url, SHA256: sum}
	}
	return loaders, nil
}

func newLogger(out io.Writer, levelName, format string) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return nil, fmt.Errorf("--log-level is %q, and must be debug, info, warn or error", levelName)
	}
	options := &slog.HandlerOptions{Level: level}
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return nil, fmt.Errorf("--log-format is %q, and must be text or json", format)
}
