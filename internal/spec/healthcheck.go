package spec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/jsonpath"
)

// HealthCheck is something that must hold before a run drains, reboots or
// removes a node that is in service.
type HealthCheck struct {
	APIVersion string `json:"api_version"`
	Kind       string `json:"kind"`
	// Namespace is empty for a kind that has none, or for all of them.
	Namespace string `json:"namespace,omitempty"`
	// Name is empty if every object of the kind must pass.
	Name string `json:"name,omitempty"`
	// Condition is the type of one that must be True. It is empty if Field is set.
	Condition string `json:"condition,omitempty"`
	// Field is a JSONPath, with its braces, that must give one of Values.
	Field  string   `json:"field,omitempty"`
	Values []string `json:"values,omitempty"`
	// StableFor is how long the check must have held.
	StableFor time.Duration `json:"stable_for"`
	// Timeout is how long a run waits for that.
	Timeout time.Duration `json:"timeout"`
}

// String names the objects that are checked.
func (h HealthCheck) String() string {
	switch {
	case h.Name != "" && h.Namespace != "":
		return h.Kind + " " + h.Namespace + "/" + h.Name
	case h.Name != "":
		return h.Kind + " " + h.Name
	case h.Namespace != "":
		return "every " + h.Kind + " in " + h.Namespace
	}
	return "every " + h.Kind
}

// Equal takes an empty list of values for none.
func (h HealthCheck) Equal(o HealthCheck) bool { return slices.Equal(marshal(h), marshal(o)) }

// Validate refuses settings that contradict each other.
func (h HealthCheck) Validate() error {
	var problems []error
	switch {
	case h.Condition == "" && h.Field == "":
		problems = append(problems, errors.New("the check does not say what must hold; set condition, or field with values"))
	case h.Condition != "" && h.Field != "":
		problems = append(problems, errors.New("a check has a condition or a field, and not both; keep one, or make two checks"))
	case h.Field != "" && len(h.Values) == 0:
		problems = append(problems, errors.New("field needs values; list those that pass"))
	case h.Field == "" && len(h.Values) > 0:
		problems = append(problems, errors.New("values are for a field, and a condition must be True; remove them, or use field"))
	}
	if h.StableFor >= h.Timeout {
		problems = append(problems, fmt.Errorf("a check cannot be seen to hold for %s within %s; make timeout longer than stable_for", h.StableFor, h.Timeout))
	}
	return errors.Join(problems...)
}

// checkEncoded also covers each value, for a check that no parser has seen.
func (h HealthCheck) checkEncoded() error {
	problems := []error{
		h.Validate(), normal(h.APIVersion, ParseAPIVersion), normal(h.Kind, ParseKind),
		failure(ParseFieldValues(h.Values...)), failure(ParseStableFor(h.StableFor.String())),
	}
	unlessEmpty := func(value string, parse func(string) (string, error)) {
		if value != "" {
			problems = append(problems, normal(value, parse))
		}
	}
	unlessEmpty(h.Namespace, ParseNamespace)
	unlessEmpty(h.Name, ParseObjectName)
	unlessEmpty(h.Condition, ParseConditionType)
	unlessEmpty(h.Field, ParseField)
	return errors.Join(problems...)
}

var (
	apiVersionForm = regexp.MustCompile(`^(?:[a-z0-9][a-z0-9.-]{0,252}/[a-z][a-z0-9-]{0,62}|v1)$`)
	kindForm       = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,62}$`)
	namespaceForm  = regexp.MustCompile(`^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$`)
	// Some kinds allow more than a DNS name, such as the colons of system:node.
	objectNameForm = regexp.MustCompile(`^\w[\w.:@+-]{0,252}$`)
	conditionForm  = regexp.MustCompile(`^(?:[a-z0-9][a-z0-9.-]{0,252}/)?[A-Za-z0-9][\w.-]{0,315}$`)
)

// ParseAPIVersion takes GROUP/VERSION, or v1 for the core group.
func ParseAPIVersion(s string) (string, error) {
	return matching(apiVersionForm, s, "an API version; copy the object's apiVersion, like v1 or ceph.rook.io/v1")
}

// ParseKind takes the kind of a Kubernetes object.
func ParseKind(s string) (string, error) {
	return matching(kindForm, s, "a kind; copy the object's, like CephCluster")
}

// ParseNamespace takes the name of a namespace.
func ParseNamespace(s string) (string, error) {
	return matching(namespaceForm, s, "a namespace; give one like rook-ceph, or leave it out")
}

// ParseObjectName takes the name of a Kubernetes object.
func ParseObjectName(s string) (string, error) {
	return matching(objectNameForm, s, "an object's name; give one, or leave it out for every object of the kind")
}

// ParseConditionType takes the type of one of an object's status.conditions.
func ParseConditionType(s string) (string, error) {
	return matching(conditionForm, s, "a condition's type; give the type alone, like Ready")
}

// ParseField takes one JSONPath as kubectl does, with or without its braces and
// its leading dot, and returns it with both.
func ParseField(s string) (string, error) {
	if err := checkSize("the path", len(s), MaxPathBytes); err != nil {
		return "", err
	}
	steps := word(s)
	if strings.HasPrefix(steps, "{") && strings.HasSuffix(steps, "}") {
		steps = strings.TrimSpace(steps[1 : len(steps)-1])
	}
	steps = strings.TrimPrefix(steps, "$")
	if !strings.HasPrefix(steps, ".") && !strings.HasPrefix(steps, "[") {
		steps = "." + steps
	}
	field := "{" + steps + "}"
	parsed, err := jsonpath.Parse("field", field)
	if err == nil {
		err = checkIsPath(parsed.Root)
	} else {
		// The library's errors repeat parts of the text.
		err = errors.New("something in it is unterminated or malformed")
	}
	if err != nil {
		return field, fmt.Errorf("%q is not the JSONPath of a field (%w); write it like .status.ceph.health", s, err)
	}
	return field, nil
}

// checkIsPath refuses the rest of kubectl's template language, and what its
// parser lets pass only to fail on the first object.
func checkIsPath(template *jsonpath.ListNode) error {
	path, ok := template.Nodes[0].(*jsonpath.ListNode)
	if !ok || len(template.Nodes) > 1 {
		return errors.New("there is more than one expression")
	}
	for _, node := range path.Nodes {
		switch step := node.(type) {
		case *jsonpath.FieldNode:
			if step.Value == "" {
				return errors.New("a name is empty")
			}
		case *jsonpath.FilterNode:
			if !slices.Contains([]string{"exists", "==", "!=", "<", "<=", ">", ">="}, step.Operator) {
				return fmt.Errorf("a filter has no operator %s", step.Operator)
			}
		case *jsonpath.ArrayNode, *jsonpath.WildcardNode, *jsonpath.RecursiveNode, *jsonpath.UnionNode:
		default:
			return errors.New("there is more than a path")
		}
	}
	return nil
}

// ParseFieldValues returns the values sorted, each once.
func ParseFieldValues(values ...string) ([]string, error) {
	problems := []error{CheckCount("values", len(values), MaxFieldValues)}
	for _, value := range values {
		problems = append(problems, checkSize("the value", len(value), MaxFieldValueBytes))
	}
	return sortedSet(values), errors.Join(problems...)
}

// ParseStableFor takes a duration such as 90s, which may be 0s.
func ParseStableFor(s string) (time.Duration, error) {
	d, err := parseDuration(s)
	if err != nil || d < 0 {
		return d, fmt.Errorf("%q is not a duration; give one with its unit, like 2m, or 0s for a check that need hold only once", s)
	}
	return d, nil
}
