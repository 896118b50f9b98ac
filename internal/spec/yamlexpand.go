package spec

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An expander writes out aliases and merges. The library would do so with no limit on size.
type expander struct {
	scalar func(*yaml.Node) (json.RawMessage, error)
	size   int
	limit  int
}

// visit counts a node against the limits, and returns what it stands for.
func (e *expander) visit(n *yaml.Node, depth int) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	switch e.size += len(n.Value) + 1; {
	case e.size > e.limit:
		return nil, fmt.Errorf("with its aliases written out, the text passes the limit of %d bytes; use fewer of them", e.limit)
	case depth > MaxNesting:
		return nil, fmt.Errorf("line %d: values nest deeper than the limit of %d levels, or an alias is inside its own anchor", n.Line, MaxNesting)
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		return nil, fmt.Errorf("line %d: a value has a tag, which nothing here acts on; if the ! is part of the value, quote it", n.Line)
	}
	return n, nil
}

func (e *expander) value(n *yaml.Node, depth int) (json.RawMessage, error) {
	n, err := e.visit(n, depth)
	if err != nil {
		return nil, err
	}
	switch n.Kind {
	case yaml.MappingNode:
		fields, err := e.mapping(n, depth)
		return marshal(fields), err
	case yaml.SequenceNode:
		items := make([]json.RawMessage, len(n.Content))
		for i, item := range n.Content {
			if items[i], err = e.value(item, depth+1); err != nil {
				return nil, err
			}
		}
		return marshal(items), nil
	}
	return e.scalar(n)
}

// mapping takes each key as it is written. Its own keys win over merged ones, wherever they stand.
func (e *expander) mapping(n *yaml.Node, depth int) (object, error) {
	fields := object{}
	var merged []*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		key, err := e.visit(n.Content[i], depth)
		switch value := n.Content[i+1]; {
		case err != nil:
		case key.Kind != yaml.ScalarNode:
			err = fmt.Errorf("line %d: a key is a list or a mapping; if braces are part of a value, quote it", key.Line)
		case key.Style == 0 && strings.HasPrefix(key.Value, "\u00a0"):
			err = fmt.Errorf("line %d is indented with a no-break space; type a plain one", key.Line)
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case fields[key.Value] != nil:
			err = fmt.Errorf("line %d: the key %q is there twice; keep one, or put a line of --- between documents", key.Line, key.Value)
		default:
			fields[key.Value], err = e.value(value, depth+1)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, source := range merged {
		if err := e.merge(fields, source, depth+1); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (e *expander) merge(into object, source *yaml.Node, depth int) error {
	n, err := e.visit(source, depth)
	if err != nil {
		return err
	}
	if n.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: << takes a mapping, or a list of them", source.Line)
	}
	fields, err := e.mapping(n, depth)
	for key, value := range fields {
		if into[key] == nil {
			into[key] = value
		}
	}
	return err
}
