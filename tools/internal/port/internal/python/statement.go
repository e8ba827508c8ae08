// Package python follows a script without running it. It reads the code with tree-sitter, and
// knows the language and its builtins. All that a script imports is left to a [Library].
package python

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Interpreter follows a script without running it. Where a condition or a loop depends on what only
// running would give, it follows every path once, and what differs between them becomes unknown.
type Interpreter struct {
	*Project
	library  Library
	modules  map[string]*scope
	Searched []string // the folders that the script adds to sys.path
	scope    *scope
	depth    int
	Err      error

	Doubt    Doubt
	returned []Value
	Problems []Remark // code that was not followed
	growing  []*List  // the lists that the loops under way have added to
	cutOff   Guard    // the condition on which the innermost loop may end early
}

// NewInterpreter returns one that is about to follow a file of a project as the main module.
func NewInterpreter(p *Project, file string, library Library) *Interpreter {
	return &Interpreter{Project: p, library: library, modules: map[string]*scope{}, scope: p.newModule("__main__", file)}
}

// Run follows a file's code, as [ParseFile] returns it.
func (in *Interpreter) Run(cells []*Node) {
	for _, cell := range cells {
		in.block(cell)
	}
}

var exits = regexp.MustCompile(`^(sys\.|os\._)?(exit|quit)\(`)

type flow int

const (
	proceeds flow = iota
	continues
	breaks
	returns
	raises
)

// Spend counts work, and reports whether there is any left.
func (in *Interpreter) Spend(n *Node, steps int) bool {
	if in.Steps += steps; in.Steps > MaxSteps && in.Err == nil {
		in.Err = fmt.Errorf("%v: following the script takes more than %d steps", n.At, MaxSteps)
	}
	return in.Err == nil
}

func (in *Interpreter) block(n *Node) flow {
	if n == nil {
		return proceeds
	}
	for _, statement := range n.Children {
		if next := in.statement(statement); next != proceeds {
			return next
		}
	}
	return proceeds
}

func (in *Interpreter) statement(n *Node) flow {
	if !in.Spend(n, 1) {
		return raises
	}
	if n.broken {
		in.Problems = append(in.Problems, Remarkf(n, "%s is not valid Python and was not read; add what it does", n.Excerpt()))
		return proceeds
	}
	switch n.Kind {
	case "expression_statement":
		for _, child := range n.Children {
			in.eval(child)
		}
		if exits.MatchString(n.Text) {
			return raises
		}
	case "import_statement", "import_from_statement":
		in.importNames(n)
	case "function_definition":
		in.bind(n.field("name").Text, in.define(n))
	case "decorated_definition":
		in.decorated(n)
	case "class_definition":
		in.defineClass(n)
	case "if_statement":
		return in.branch(append([]*Node{n}, n.fields("alternative")...))
	case "for_statement":
		return in.loop(n.field("left"), in.eval(n.field("right")), n, func() flow { return in.block(n.field("body")) })
	case "while_statement":
		return in.loop(nil, Unknown{n}, n, func() flow { return in.block(n.field("body")) })
	case "with_statement":
		for _, item := range n.Children[0].Children {
			in.eval(item.field("value"))
		}
		return in.block(n.field("body"))
	case "try_statement":
		return in.attempt(n)
	case "global_statement":
		for _, name := range n.Children {
			in.scope.globals = append(in.scope.globals, name.Text)
		}
	case "return_statement":
		var result Value
		if len(n.Children) > 0 {
			result = in.eval(n.Children[0])
		}
		in.returned = append(in.returned, result)
		in.cutOff = cmp.Or(in.Doubt.Filter, in.cutOff)
		return returns
	case "raise_statement":
		return raises
	case "break_statement":
		in.cutOff = cmp.Or(in.Doubt.Filter, in.cutOff)
		return breaks
	case "continue_statement":
		return continues
	case "match_statement", "nonlocal_statement", "exec_statement":
		in.Unfollowed(n)
	case "delete_statement":
		if strings.Contains(n.Text, "[") {
			in.Unfollowed(n)
		}
	}
	return proceeds
}

func (in *Interpreter) Unfollowed(n *Node) {
	in.Problems = append(in.Problems, Remarkf(n, "%s was not followed; add what it does", n.Excerpt()))
}

// attempt follows a try statement, in which nothing fails but what the library names.
func (in *Interpreter) attempt(n *Node) flow {
	in.Spend(n, len(n.Text)/64)
	body := n.field("body")
	resumes := false
	if i := slices.IndexFunc(n.Children, func(clause *Node) bool { return clause.Kind == "except_clause" }); i >= 0 {
		handler := n.Children[i].last()
		if at := in.library.FailsAt(body, handler); at >= 0 {
			body, resumes = &Node{Children: slices.Concat(body.Children[:at], handler.Children)}, true
		}
	}
	next := in.block(body)
	for _, clause := range n.Children {
		if clause.Kind == "finally_clause" || clause.Kind == "else_clause" && next == proceeds && !resumes {
			next = max(next, in.block(clause.last()))
		}
	}
	return next
}
