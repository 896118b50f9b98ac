package lifecycle

import (
	"context"
	"fmt"
	"time"
)

// maxSkew is well within the five minutes by which Kubernetes backdates the
// certificates that it issues, so that two machines at the limit still agree.
const maxSkew = 2 * time.Minute

func (j *job) isSkewed() bool { return j.identity.Skew.Abs() > maxSkew }

// awaitClock gives NTP the time to set the clock of a machine that has just
// booted. With a wrong one, it would refuse good certificates or issue bad ones.
func (j *job) awaitClock(ctx context.Context) error {
	return patiently(ctx, noHope, func() error {
		id, err := briefly(ctx, j.host.Identify)
		if err != nil || id.Skew.Abs() <= maxSkew {
			return err
		}
		direction := "ahead of"
		if id.Skew < 0 {
			direction = "behind"
		}
		return fmt.Errorf("the machine's clock is %s %s that of the host that runs Terraform, and certificates would not be valid on both. "+
			"Give the cluster ntp_servers that the machine can reach, or correct whichever clock is wrong", id.Skew.Abs().Round(time.Second), direction)
	})
}
