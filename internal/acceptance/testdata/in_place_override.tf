provider "liveboot" {
  registry_credentials = var.registry_credentials
}

resource "liveboot_cluster" "main" {
  ca_bundle       = var.settings.ca_bundle
  ntp_servers     = var.settings.ntp_servers
  proxy           = var.settings.proxy
  registry_logins = var.settings.registry_logins
  sysctls         = var.settings.sysctls
  kernel_modules  = var.settings.kernel_modules
}

resource "liveboot_worker" "all" {
  sysctls = var.settings.worker_sysctls
}
