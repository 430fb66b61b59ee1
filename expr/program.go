package expr

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	library "github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// Limits on one expression.
const (
	MaxSourceBytes = 8 << 10
	MaxValueBytes  = 1 << 20
	maxSyntaxNodes = 1000
	memoryBudget   = 4_000_000
)

var errTooLarge = fmt.Errorf("the value is larger than %d MB", MaxValueBytes>>20)

// Error is a mistake in an expression.
type Error struct {
	// Near is the source from the mistake onward, for a caller that must find it in a file.
	Near    string
	Message string
	Hint    string
}

// Program is a checked expression.
type Program struct {
	Source string
	// Kind is the kind of the result, as far as it is known before a run.
	Kind Kind
	// Reads lists the paths that the expression reads.
	Reads    []Read
	bytecode func() (*vm.Program, error)
}

// Compile checks source against the names in scope. It returns every mistake that it finds, or a program.
func Compile(source string, scope *Type) (*Program, []Error) {
	if strings.TrimSpace(source) == "" {
		return nil, []Error{{Message: "the expression is empty", Hint: `write one, such as inputs.name == "x"`}}
	}
	if len(source) > MaxSourceBytes {
		return nil, []Error{{
			Near:    source,
			Message: fmt.Sprintf("the expression is longer than %d KB", MaxSourceBytes>>10),
			Hint:    "move the logic into a step",
		}}
	}
	tree, err := parser.ParseWithConfig(source, baseConfig())
	if err != nil {
		return nil, []Error{translate(source, err, "see docs/expressions.md for the syntax")}
	}
	names := resolveNames(source, tree.Node, scope)
	if len(names.errors) > 0 {
		return nil, names.errors
	}
	config := baseConfig()
	config.WithEnv(scope.libraryMap(names.named))
	result, err := checker.Check(tree, config)
	if err != nil {
		return nil, []Error{translate(source, err, "convert a value with string(), int() or float() where types differ")}
	}
	return &Program{Source: source, Kind: kindOfType(result), Reads: names.reads, bytecode: lazyBytecode(source)}, nil
}

// CompileCondition is Compile for an expression that must be true or false.
func CompileCondition(source string, scope *Type) (*Program, []Error) {
	program, problems := Compile(source, scope)
	if program != nil && program.Kind != KindBoolean && program.Kind != KindAny {
		return nil, []Error{{
			Near:    source,
			Message: fmt.Sprintf("a condition must be true or false, but this is a %s", program.Kind),
			Hint:    "compare it with something, using ==, != or in",
		}}
	}
	return program, problems
}

// Eval runs the program.
func (p *Program) Eval(env map[string]any) (any, error) {
	bytecode, err := p.bytecode()
	if err != nil {
		return nil, err
	}
	machine := vm.VM{MemoryBudget: memoryBudget}
	env[meterName] = newMeter()
	defer delete(env, meterName)
	value, err := machine.Run(bytecode, env)
	if located, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf("%s: %s", strings.TrimSpace(p.Source), located.Message)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.TrimSpace(p.Source), err)
	}
	return value, nil
}

// Holds runs a condition. Anything but true or false is an error, so a missing value never opens a way.
func (p *Program) Holds(env map[string]any) (bool, error) {
	value, err := p.Eval(env)
	if err != nil {
		return false, err
	}
	holds, ok := value.(bool)
	if !ok {
		return false, fmt.Errorf("%s is %s, not true or false", strings.TrimSpace(p.Source), describe(value))
	}
	return holds, nil
}

// Saw returns the value in env of each path that the program reads, to explain its result.
func (p *Program) Saw(env map[string]any) Values {
	const longest = 200
	saw := Values{}
	for _, read := range p.Reads {
		value := valueAt(env, read.Path)
		if text := Text(value); len(text) > longest {
			value = strings.ToValidUTF8(text[:longest], "") + "…"
		}
		saw[strings.Join(read.Path, ".")] = value
	}
	return saw
}

// valueAt follows a path as far as it leads through objects and structs.
func valueAt(value any, path []string) any {
	for _, name := range path {
		if object, ok := value.(map[string]any); ok {
			value = object[name]
			continue
		}
		field, ok := taggedField(value, name)
		if !ok {
			break
		}
		value = field
	}
	return value
}

// taggedField reads a field, by its expr tag, of the struct that value points to.
func taggedField(value any, name string) (any, bool) {
	if pointer := reflect.ValueOf(value); pointer.Kind() == reflect.Pointer && pointer.Elem().Kind() == reflect.Struct {
		for field, fieldValue := range pointer.Elem().Fields() {
			if field.Tag.Get("expr") == name {
				return fieldValue.Interface(), true
			}
		}
	}
	return nil, false
}

// Conjuncts splits a condition at its outermost "&&" operators. It is false whenever one of them is.
func (p *Program) Conjuncts(scope *Type) []*Program {
	tree, err := parser.Parse(p.Source)
	if err != nil {
		return nil
	}
	var parts []*Program
	var split func(ast.Node)
	split = func(node ast.Node) {
		if both, ok := node.(*ast.BinaryNode); ok && (both.Operator == "&&" || both.Operator == "and") {
			split(both.Left)
			split(both.Right)
		} else if part, _ := Compile(node.String(), scope); part != nil {
			parts = append(parts, part)
		}
	}
	split(tree.Node)
	return parts
}

// lazyBytecode compiles without types: typed opcodes would fail on the nil of a node that has not run.
func lazyBytecode(source string) func() (*vm.Program, error) {
	return sync.OnceValues(func() (*vm.Program, error) {
		return library.Compile(source, library.Optimize(false), library.Patch(meterPatch{}))
	})
}

var baseOptions = sync.OnceValue(func() conf.Config {
	config := conf.CreateNew()
	config.MaxNodes = maxSyntaxNodes
	// The clock would make a run's path depend on something that its log does not hold.
	for _, name := range []string{"now", "$env"} {
		config.Disabled[name] = true
		delete(config.Builtins, name)
	}
	return *config
})

func baseConfig() *conf.Config {
	config := baseOptions()
	return &config
}

var libraryWords = strings.NewReplacer(
	"map[string]interface {}", "object", "[]interface {}", "list", "interface {}", "any",
	"types int", "types number", "and int", "and number", "type int", "type number", "float64", "number",
)

func translate(source string, err error, hint string) Error {
	var located *file.Error
	if !errors.As(err, &located) {
		return Error{Near: source, Message: err.Error(), Hint: hint}
	}
	return Error{Near: from(source, located.From), Message: libraryWords.Replace(located.Message), Hint: hint}
}

// from returns the source from an offset onward, or all of it if the offset is outside it.
func from(source string, runeOffset int) string {
	runes := []rune(source)
	if runeOffset < 0 || runeOffset >= len(runes) {
		return source
	}
	return string(runes[runeOffset:])
}

// kindsOfGoTypes gives the kind of each Go type that a value can have.
var kindsOfGoTypes = map[reflect.Kind]Kind{
	reflect.String:  KindString,
	reflect.Bool:    KindBoolean,
	reflect.Int:     KindNumber,
	reflect.Float64: KindNumber,
	reflect.Slice:   KindList,
	reflect.Map:     KindObject,
}

func kindOfType(t reflect.Type) Kind {
	if t == nil {
		return KindAny
	}
	if kind, found := kindsOfGoTypes[t.Kind()]; found {
		return kind
	}
	return KindAny
}

func describe(value any) string {
	if value == nil {
		return "nil"
	}
	return "a " + string(kindOfType(reflect.TypeOf(value)))
}
