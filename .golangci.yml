version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, misspell, unconvert]
  settings:
    # Imports run one way: tools > training > savedmodels > preprocessing > tfgraph > config > internal.
    depguard:
      rules:
        training:
          files: ["**/training/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tools
        savedmodels:
          files: ["**/savedmodels/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tools
            - pkg: github.com/staghorn-ml/staghorn/training
        preprocessing:
          files: ["**/preprocessing/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tools
            - pkg: github.com/staghorn-ml/staghorn/training
            - pkg: github.com/staghorn-ml/staghorn/savedmodels
        tfgraph:
          files: ["**/tfgraph/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tools
            - pkg: github.com/staghorn-ml/staghorn/training
            - pkg: github.com/staghorn-ml/staghorn/savedmodels
            - pkg: github.com/staghorn-ml/staghorn/preprocessing
        config:
          files: ["**/config/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tools
            - pkg: github.com/staghorn-ml/staghorn/training
            - pkg: github.com/staghorn-ml/staghorn/savedmodels
            - pkg: github.com/staghorn-ml/staghorn/preprocessing
            - pkg: github.com/staghorn-ml/staghorn/tfgraph
        tfgraph-root:
          files: ["**/tfgraph/*.go", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tfgraph/
        layers:
          files: ["**/tfgraph/layers/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tfgraph/engine
            - pkg: github.com/staghorn-ml/staghorn/tfgraph/kernels
            - pkg: github.com/staghorn-ml/staghorn/tfgraph/applications
        kernels-and-applications:
          files: ["**/tfgraph/kernels/**", "**/tfgraph/applications/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tfgraph/engine
        savedmodels-root:
          files: ["**/savedmodels/*.go", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/savedmodels/serving
            - pkg: github.com/staghorn-ml/staghorn/savedmodels/explain
            - pkg: github.com/staghorn-ml/staghorn/internal/builder
        keras:
          files: ["**/internal/keras/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/savedmodels$
            - pkg: github.com/staghorn-ml/staghorn/savedmodels/serving
            - pkg: github.com/staghorn-ml/staghorn/savedmodels/explain
            - pkg: github.com/staghorn-ml/staghorn/internal/builder
        explain-and-pretrained:
          files: ["**/savedmodels/explain/**", "**/internal/builder/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/savedmodels/serving
        internal:
          files: ["**/internal/**", "!**/tfgraph/**", "!**/preprocessing/**", "!**/savedmodels/**", "!**/training/**", "!**/tools/**"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tools
            - pkg: github.com/staghorn-ml/staghorn/training
            - pkg: github.com/staghorn-ml/staghorn/savedmodels
            - pkg: github.com/staghorn-ml/staghorn/preprocessing
            - pkg: github.com/staghorn-ml/staghorn/tfgraph
            - pkg: github.com/staghorn-ml/staghorn/config
        graft:
          files: ["$all", "!**/tfgraph/*.go"]
          deny:
            - pkg: github.com/wamuir/graft/tensorflow$
              desc: tfgraph is the one door to graft
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|print|println|panic|os\.Exit|log\..*)$
          msg: library code returns errors; it never prints, exits or panics
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (^tools/|^examples/|_test\.go$)
        linters: [forbidigo]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
