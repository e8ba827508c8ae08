package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
)

const modulePath = "github.com/staghorn-ml/staghorn"

// fieldComments reads the comments at the ends of the lines of struct fields, a package at a time.
type fieldComments struct {
	root      string
	byPackage map[string]map[string]string // by import path, then by Struct.Field
}

func (c *fieldComments) of(owner reflect.Type, field string) (string, error) {
	var err error
	path := owner.PkgPath()
	if c.byPackage[path] == nil {
		c.byPackage[path], err = readComments(filepath.Join(c.root, strings.TrimPrefix(path, modulePath)))
	}
	return c.byPackage[path][owner.Name()+"."+field], err
}

func readComments(folder string) (map[string]string, error) {
	comments := map[string]string{}
	paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return comments, err
		}
		var owner string
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				owner = node.Name.Name
			case *ast.Field:
				if node.Tag != nil && node.Comment != nil && len(node.Names) == 1 {
					comments[owner+"."+node.Names[0].Name] = strings.TrimSpace(node.Comment.Text())
				}
			}
		}
	}
	return comments, err
}

var zeroClause = regexp.MustCompile(`(?:^|; )(?:0|""|nil): (.*)$`)

// splitComment parts a comment such as `across, down; 0: from sigma` into its note, and what the zero value means.
func splitComment(comment string) (note, whenUnset string) {
	if match := zeroClause.FindStringSubmatch(comment); match != nil {
		return strings.TrimSuffix(comment, match[0]), match[1]
	}
	return comment, ""
}
