package manifests

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

const findingsShown = 10

// doubtful marks what is a mistake, unless another resource of the same run is
// about to mend it. It is waited out for the grace period only.
type doubtful struct{ error }

// summarize joins the first few problems. The result is doubtful only if all are.
func summarize(problems []error) error {
	if len(problems) == 0 {
		return nil
	}
	var lines []string
	allDoubtful := true
	for _, problem := range problems {
		lines = append(lines, problem.Error())
		allDoubtful = allDoubtful && errors.As(problem, new(doubtful))
	}
	if more := len(lines) - findingsShown; more > 0 {
		lines = append(lines[:findingsShown], fmt.Sprintf("and %d more", more))
	}
	err := errors.New(strings.Join(lines, "\n"))
	if allDoubtful {
		return doubtful{err}
	}
	return err
}

// explain says why an object was not applied, and marks how long to go on trying.
func explain(r Ref, secret bool, err error) error {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if wait.IsFinal(err) {
		return wait.Final(errors.New(r.String() + ": " + err.Error()))
	}
	if !ok {
		return fmt.Errorf("%s: %w", r, err)
	}
	status := refusal.Status()
	says := func(phrase string) bool { return strings.Contains(status.Message, phrase) }
	misfit := says("failed to create typed patch object")
	text := withoutInvalidValues(status)
	if secret {
		text = withoutValues(status, misfit)
	}
	if says("immutable") || says("may not change") || says("cannot change") || says("Forbidden: updates to") {
		text += ". Kubernetes cannot change that in place; " + adviceOnImmutable(r)
	}
	err = fmt.Errorf("%s: %s", r, text)
	switch code := status.Code; {
	case misfit, code == http.StatusBadRequest, code == http.StatusUnprocessableEntity, code == http.StatusRequestEntityTooLarge:
		return wait.Final(err)
	case says("failed calling webhook"), says("conversion webhook"), code == http.StatusTooManyRequests, code > http.StatusInternalServerError:
		return err
	}
	return doubtful{err}
}

func adviceOnImmutable(r Ref) string {
	if !r.isGuarded(nil) {
		return "to have the object made anew, delete it with kubectl and apply again"
	}
	loss := "can lose the volume's data"
	switch r.stage() {
	case definitions:
		loss = "would delete every object of its kind"
	case namespaces:
		loss = "would delete everything in it"
	default:
	}
	return "put the value back. Deleting the " + r.Kind + " " + loss
}

// withoutValues keeps of a refusal only what cannot quote the object.
func withoutValues(status metav1.Status, misfit bool) string {
	text := fmt.Sprintf("the API server answers %d %s", status.Code, http.StatusText(int(status.Code)))
	switch details := status.Details; {
	case misfit:
		text = "it has a field that its kind lacks, or a value of the wrong type"
	case details == nil:
	case status.Code == http.StatusNotFound && details.Kind == "namespaces":
		return "its namespace does not exist"
	default:
		for _, cause := range details.Causes {
			// A slip in the YAML can make a key of a value.
			if field, _, _ := strings.Cut(cause.Field, "["); field != "" {
				top, _, _ := strings.Cut(field, ".")
				text += fmt.Sprintf(", %s in %s", cause.Type, top)
			}
		}
	}
	return text + " (its words are withheld, as they may quote a secret; kubectl apply --server-side --dry-run=server shows them)"
}

// withoutInvalidValues drops the texts and objects that a refusal repeats, as any may be sensitive, and keeps the reasons.
func withoutInvalidValues(status metav1.Status) string {
	text := status.Message
	if status.Details == nil {
		return text
	}
	for _, cause := range status.Details.Causes {
		kind, rest, _ := strings.Cut(cause.Message, " value: ")
		value, _ := strconv.QuotedPrefix(rest)
		if end := max(strings.LastIndex(rest, "}: "), strings.LastIndex(rest, "]: ")); value == "" {
			value = rest[:end+1]
		}
		if value != "" && (kind == "Invalid" || kind == "Unsupported" || kind == "Duplicate") {
			text = strings.ReplaceAll(text, cause.Message, kind+" value"+rest[len(value):])
		}
	}
	return text
}
