package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"strings"
)

// leaves are the types whose JSON does not follow from their fields.
var leaves = map[string]string{
	"k8s.io/apimachinery/pkg/apis/meta/v1.Duration":        "duration",
	"k8s.io/apimachinery/pkg/apis/meta/v1.Time":            "string",
	"k8s.io/apimachinery/pkg/api/resource.Quantity":        "quantity",
	"k8s.io/apimachinery/pkg/api/resource.QuantityValue":   "quantity",
	"k8s.io/component-base/logs/api/v1.TimeOrMetaDuration": "interval",
	"time.Duration": "int64",
	"k8s.io/kubernetes/cmd/kubeadm/app/apis/bootstraptoken/v1.BootstrapTokenString": "string",
}

// A release is the newest patch release of one minor version.
type release struct {
	minor    int
	packages map[string]map[string]declaration
	found    func(path, form string)
}

// A declaration is a type, with what is needed to resolve the names in it.
type declaration struct {
	expr ast.Expr
	pkg  string
	file *ast.File
}

func (d declaration) at(expr ast.Expr) declaration { return declaration{expr, d.pkg, d.file} }

// name returns the package and the name of a named type.
func (d declaration) name() (pkg, name string) {
	qualifier, name, isImported := strings.Cut(types.ExprString(d.expr), ".")
	if !isImported {
		return d.pkg, qualifier
	}
	for _, imported := range d.file.Imports {
		pkg = strings.Trim(imported.Path.Value, `"`)
		if imported.Name == nil && path.Base(pkg) == qualifier || imported.Name != nil && imported.Name.Name == qualifier {
			return pkg, name
		}
	}
	return qualifier, name
}

func (r release) walk(at string, d declaration) {
	switch expr := d.expr.(type) {
	case *ast.StarExpr:
		r.walk(at, d.at(expr.X))
	case *ast.ArrayType:
		r.found(at, "list")
		r.walk(at+".*", d.at(expr.Elt))
	case *ast.MapType:
		r.found(at, "map")
		r.walk(at+".*", d.at(expr.Value))
	case *ast.StructType:
		r.found(at, "object")
		r.members(at, d)
	default:
		switch pkg, name := d.name(); {
		case leaves[pkg+"."+name] != "":
			r.found(at, leaves[pkg+"."+name])
		case types.Universe.Lookup(name) != nil:
			r.found(at, name)
		default:
			r.walk(at, r.declaration(pkg, name))
		}
	}
}

func (r release) members(at string, d declaration) {
	for _, field := range d.expr.(*ast.StructType).Fields.List {
		var key string
		if field.Tag != nil {
			key, _, _ = strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
		}
		if len(field.Names) > 0 {
			key = cmp.Or(key, field.Names[0].Name)
		}
		if key == "" {
			// A patch is stored without its kind and apiVersion.
			if pkg, name := d.at(field.Type).name(); name != "TypeMeta" {
				r.members(at, r.declaration(pkg, name))
			}
		} else if key != "-" {
			r.walk(at+"."+key, d.at(field.Type))
		}
	}
}

func (r release) declaration(pkg, name string) declaration {
	if r.packages[pkg] == nil {
		r.packages[pkg] = r.parse(pkg)
	}
	d, found := r.packages[pkg][name]
	if !found {
		log.Fatalf("%s of 1.%d has no type %s", pkg, r.minor, name)
	}
	return d
}

func (r release) parse(pkg string) map[string]declaration {
	names, err := filepath.Glob(filepath.Join(r.download(pkg), "*.go"))
	must(err)
	declarations := map[string]declaration{}
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		must(err)
		ast.Inspect(file, func(node ast.Node) bool {
			if t, ok := node.(*ast.TypeSpec); ok {
				declarations[t.Name.Name] = declaration{t.Type, pkg, file}
			}
			_, isFunction := node.(*ast.FuncDecl)
			return !isFunction
		})
	}
	return declarations
}

// download returns the directory of a package below k8s.io.
func (r release) download(pkg string) string {
	module, directory, _ := strings.Cut(strings.TrimPrefix(pkg, "k8s.io/"), "/")
	major := 0
	if module == "kubernetes" {
		major = 1
	}
	command := exec.Command("go", "mod", "download", "-json", fmt.Sprintf("k8s.io/%s@v%d.%d", module, major, r.minor))
	// Inside the project, this would add to its go.sum.
	command.Dir = os.TempDir()
	out, err := command.Output()
	if err != nil {
		log.Fatalf("%s: %v\n%s", command, err, out)
	}
	var downloaded struct{ Dir string }
	must(json.Unmarshal(out, &downloaded))
	return filepath.Join(downloaded.Dir, directory)
}
