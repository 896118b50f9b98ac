package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// Locate implements nodeapi.Reader. The paths go by standard input, as there may be very many.
func (h *Host) Locate(ctx context.Context, paths []string) ([]nodeapi.Location, error) {
	var input strings.Builder
	for _, path := range paths {
		input.WriteString(path + "\x00")
	}
	output, err := h.runScript(ctx, "locate.sh", strings.NewReader(input.String()))
	if err != nil {
		return nil, err
	}
	return parseLocations(string(output), len(paths))
}

func parseLocations(output string, count int) (locations []nodeapi.Location, err error) {
	fields := strings.Split(output, "\x00")
	if len(fields) != 3*count+1 {
		return nil, fmt.Errorf("the machine was asked where %d paths lie, and answered for %d", count, len(fields)/3)
	}
	for f := range slices.Chunk(fields[:3*count], 3) {
		locations = append(locations, nodeapi.Location{Path: f[0], Exists: f[1] == "true", OnRoot: f[2] != "false"})
	}
	return locations, nil
}
