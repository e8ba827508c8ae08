// Command reference writes docs/reference.md from the config's schema. Run it at the module's root.
package main

import (
	"log"
	"os"
)

const pagePath = "docs/reference.md"

func main() {
	text, err := render(".")
	if err == nil {
		err = os.WriteFile(pagePath, []byte(text), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
