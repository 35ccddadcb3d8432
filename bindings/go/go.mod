module gpu-sidecar

go 1.19
