package port

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// interpreter follows a script without running it. Where a condition or a loop depends on what only
// running would give, it follows every path once, and what differs between them becomes unknown.
type interpreter struct {
	*surroundings
	modules  map[string]*scope
	searched []string // the folders that the script adds to sys.path
	scope    *scope
	depth    int
	err      error

	doubt    doubt
	returned []value
	seed     value
	problems []remark
	notes    []remark
	fits     []*fit
	compiled *model
	saved    map[string]savedAt // by path

	unknownModels map[*node]*model // by the code that they come from
	splits        map[string]split // the folders that the script fills with a share of another

	commandLine
	channelsFirst bool
	growing       []*list // the lists that the loops under way have added to
	cutOff        sieve   // the condition on which the innermost loop may end early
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

// spend counts work, and reports whether there is any left.
func (in *interpreter) spend(n *node, steps int) bool {
	if in.steps += steps; in.steps > maxSteps && in.err == nil {
		in.err = fmt.Errorf("%v: following the script takes more than %d steps", n.at, maxSteps)
	}
	return in.err == nil
}

func (in *interpreter) block(n *node) flow {
	if n == nil {
		return proceeds
	}
	for _, statement := range n.children {
		if next := in.statement(statement); next != proceeds {
			return next
		}
	}
	return proceeds
}

func (in *interpreter) statement(n *node) flow {
	if !in.spend(n, 1) {
		return raises
	}
	if n.broken {
		in.problems = append(in.problems, remarkf(n, "%s is not valid Python and was not read; add what it does", n.excerpt()))
		return proceeds
	}
	switch n.kind {
	case "expression_statement":
		for _, child := range n.children {
			in.eval(child)
		}
		if exits.MatchString(n.text) {
			return raises
		}
	case "import_statement", "import_from_statement":
		in.importNames(n)
	case "function_definition":
		in.bind(n.field("name").text, in.define(n))
	case "decorated_definition":
		in.decorated(n)
	case "class_definition":
		in.defineClass(n)
	case "if_statement":
		return in.branch(append([]*node{n}, n.fields("alternative")...))
	case "for_statement":
		return in.loop(n.field("left"), in.eval(n.field("right")), n, func() flow { return in.block(n.field("body")) })
	case "while_statement":
		return in.loop(nil, unknown{n}, n, func() flow { return in.block(n.field("body")) })
	case "with_statement":
		for _, item := range n.children[0].children {
			in.eval(item.field("value"))
		}
		return in.block(n.field("body"))
	case "try_statement":
		return in.attempt(n)
	case "global_statement":
		for _, name := range n.children {
			in.scope.globals = append(in.scope.globals, name.text)
		}
	case "return_statement":
		var result value
		if len(n.children) > 0 {
			result = in.eval(n.children[0])
		}
		in.returned = append(in.returned, result)
		in.cutOff = cmp.Or(in.doubt.filter, in.cutOff)
		return returns
	case "raise_statement":
		return raises
	case "break_statement":
		in.cutOff = cmp.Or(in.doubt.filter, in.cutOff)
		return breaks
	case "continue_statement":
		return continues
	case "match_statement", "nonlocal_statement", "exec_statement":
		in.unfollowed(n)
	case "delete_statement":
		if strings.Contains(n.text, "[") {
			in.unfollowed(n)
		}
	}
	return proceeds
}

func (in *interpreter) unfollowed(n *node) {
	in.problems = append(in.problems, remarkf(n, "%s was not followed; add what it does", n.excerpt()))
}

// note tells the user of something that the config does otherwise, once for each text.
func (in *interpreter) note(about *node, format string, args ...any) {
	r := remarkf(about, format, args...)
	if len(in.notes) < maxItems/10 && !slices.ContainsFunc(in.notes, func(other remark) bool { return other.text == r.text }) {
		in.notes = append(in.notes, r)
	}
}

// attempt follows a try statement, in which nothing fails but the loading of an earlier run.
func (in *interpreter) attempt(n *node) flow {
	in.spend(n, len(n.text)/64)
	body := n.field("body")
	at := slices.IndexFunc(body.children, loadsModel)
	var handler *node
	if i := slices.IndexFunc(n.children, func(clause *node) bool { return clause.kind == "except_clause" }); i >= 0 {
		handler = n.children[i].last()
	}
	resumes := at >= 0 && handler != nil && !trains(body) && !givesUp.MatchString(handler.text)
	if resumes {
		in.firstRun(body.children[at])
		body = &node{children: slices.Concat(body.children[:at], handler.children)}
	}
	next := in.block(body)
	for _, clause := range n.children {
		if clause.kind == "finally_clause" || clause.kind == "else_clause" && next == proceeds && !resumes {
			next = max(next, in.block(clause.last()))
		}
	}
	return next
}

var givesUp = regexp.MustCompile(`\b(raise|exit|quit)\b`)
