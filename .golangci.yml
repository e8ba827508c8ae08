version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, misspell, unconvert]
  settings:
    # Imports run one way: tools > training > savedmodels > preprocessing > tfgraph > config > the rest of internal.
    # A package under internal stands with the folder that it serves.
    depguard:
      rules:
        training:
          files: ["**/training/**", "**/internal/report/**", "**/internal/runfolder/**", "**/internal/starter/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tools
        savedmodels:
          files: ["**/savedmodels/**", "**/internal/builder/**", "**/internal/keras/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tools
            - pkg: github.com/staghorn-ml/staghorn/training
            - pkg: github.com/staghorn-ml/staghorn/internal/report
            - pkg: github.com/staghorn-ml/staghorn/internal/runfolder
            - pkg: github.com/staghorn-ml/staghorn/internal/starter
        preprocessing:
          files: ["**/preprocessing/**", "**/internal/dataset/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tools
            - pkg: github.com/staghorn-ml/staghorn/training
            - pkg: github.com/staghorn-ml/staghorn/internal/report
            - pkg: github.com/staghorn-ml/staghorn/internal/runfolder
            - pkg: github.com/staghorn-ml/staghorn/internal/starter
            - pkg: github.com/staghorn-ml/staghorn/savedmodels
            - pkg: github.com/staghorn-ml/staghorn/internal/builder
            - pkg: github.com/staghorn-ml/staghorn/internal/keras
        tfgraph:
          files: ["**/tfgraph/**", "**/internal/graph/**", "**/internal/quantized/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tools
            - pkg: github.com/staghorn-ml/staghorn/training
            - pkg: github.com/staghorn-ml/staghorn/internal/report
            - pkg: github.com/staghorn-ml/staghorn/internal/runfolder
            - pkg: github.com/staghorn-ml/staghorn/internal/starter
            - pkg: github.com/staghorn-ml/staghorn/savedmodels
            - pkg: github.com/staghorn-ml/staghorn/internal/builder
            - pkg: github.com/staghorn-ml/staghorn/internal/keras
            - pkg: github.com/staghorn-ml/staghorn/preprocessing
            - pkg: github.com/staghorn-ml/staghorn/internal/dataset
        config:
          files: ["**/config/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tools
            - pkg: github.com/staghorn-ml/staghorn/training
            - pkg: github.com/staghorn-ml/staghorn/internal/report
            - pkg: github.com/staghorn-ml/staghorn/internal/runfolder
            - pkg: github.com/staghorn-ml/staghorn/internal/starter
            - pkg: github.com/staghorn-ml/staghorn/savedmodels
            - pkg: github.com/staghorn-ml/staghorn/internal/builder
            - pkg: github.com/staghorn-ml/staghorn/internal/keras
            - pkg: github.com/staghorn-ml/staghorn/preprocessing
            - pkg: github.com/staghorn-ml/staghorn/internal/dataset
            - pkg: github.com/staghorn-ml/staghorn/tfgraph
            - pkg: github.com/staghorn-ml/staghorn/internal/graph
        plumbing:
          files: ["**/internal/**", "!**/training/**", "!**/internal/report/**", "!**/internal/runfolder/**", "!**/internal/starter/**", "!**/savedmodels/**", "!**/internal/builder/**", "!**/internal/keras/**", "!**/preprocessing/**", "!**/internal/dataset/**", "!**/tfgraph/**", "!**/internal/graph/**", "!**/internal/quantized/**", "!**/tools/**", "!**/internal/testkit/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tools
            - pkg: github.com/staghorn-ml/staghorn/training
            - pkg: github.com/staghorn-ml/staghorn/internal/report
            - pkg: github.com/staghorn-ml/staghorn/internal/runfolder
            - pkg: github.com/staghorn-ml/staghorn/internal/starter
            - pkg: github.com/staghorn-ml/staghorn/savedmodels
            - pkg: github.com/staghorn-ml/staghorn/internal/builder
            - pkg: github.com/staghorn-ml/staghorn/internal/keras
            - pkg: github.com/staghorn-ml/staghorn/preprocessing
            - pkg: github.com/staghorn-ml/staghorn/internal/dataset
            - pkg: github.com/staghorn-ml/staghorn/tfgraph
            - pkg: github.com/staghorn-ml/staghorn/internal/graph
            - pkg: github.com/staghorn-ml/staghorn/config
        # The back ends read the op graph, and know no layer.
        back-ends:
          files: ["**/internal/graph/**", "!**/internal/graph/network/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tfgraph
            - pkg: github.com/staghorn-ml/staghorn/internal/graph/network
        # A layer writes the op graph, and knows no back end.
        layers:
          files: ["**/tfgraph/layers/**", "**/tfgraph/applications/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/tfgraph/engine
            - pkg: github.com/staghorn-ml/staghorn/internal/graph/network
            - pkg: github.com/staghorn-ml/staghorn/internal/graph/tfbuild
            - pkg: github.com/staghorn-ml/staghorn/internal/graph/fastpath
            - pkg: github.com/staghorn-ml/staghorn/internal/graph/kernels
        # One package calls TensorFlow.
        graft:
          files: ["$all", "!**/internal/graph/tf/*.go"]
          deny:
            - pkg: github.com/wamuir/graft/tensorflow$
        # The library leaves the host's process as it is.
        startup:
          files: ["$all", "!**/tools/**", "!**/internal/testkit/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn/internal/startup
        # The reader of Python knows no library of Python's, and nothing of Staghorn.
        python:
          files: ["**/tools/internal/port/internal/python/**", "!$test"]
          deny:
            - pkg: github.com/staghorn-ml/staghorn
        # The knowledge of those libraries reads no syntax.
        libraries:
          files: ["**/tools/internal/port/internal/libraries/**", "!$test"]
          deny:
            - pkg: github.com/tree-sitter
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
