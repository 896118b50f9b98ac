resource "liveboot_cluster" "main" {
  health_checks = [{
    api_version = "v1"
    kind        = "ConfigMap"
    namespace   = "default"
    name        = "storage"
    field       = "{.data.state}"
    values      = ["healthy"]
    stable_for  = "0s"
    timeout     = "10s"
  }]
}
