package bootserver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

func call[In, Out any](ctx context.Context, r *remote, op operation[In, Out], in In) (out Out, err error) {
	if !op.downloads {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, callTimeout)
		defer cancel()
	}
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	var code int
	var answer []byte
	err = r.outage.retry(ctx, func() (err error) {
		code, answer, err = r.post(ctx, op.path, body)
		return err
	})
	if err != nil {
		return out, fmt.Errorf("calling the boot server at %s: %w; check that it runs, and that the URL and the token are its own", r.base, err)
	}
	if code == http.StatusOK {
		if err := json.Unmarshal(answer, &out); err != nil {
			return out, fmt.Errorf("reading the answer of the boot server at %s: %w", r.base, err)
		}
		return out, nil
	}
	var f failure
	if json.Unmarshal(answer, &f) != nil || f.Message == "" {
		return out, fmt.Errorf("the boot server at %s answered %d %s to %s: run the same version of liveboot on both sides", r.base, code, http.StatusText(code), op.path)
	}
	return out, fmt.Errorf("the boot server at %s: %w", r.base, f)
}

// post fails only if no whole answer came.
func (r *remote) post(ctx context.Context, path string, body []byte) (code int, answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.base+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+r.secret)
	request.Header.Set("Content-Type", "application/json")
	// This lets the transport send the call again at once when a kept connection
	// turns out to be dead, as it is after the server restarts.
	request.Header["Idempotency-Key"] = nil
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(response.Body, maxBodyBytes))
	return response.StatusCode, answer, err
}

func order[In any](ctx context.Context, r *remote, op operation[In, nothing], in In) error {
	_, err := call(ctx, r, op, in)
	return err
}
