variable "settings" {
  type = object({
    ca_bundle       = optional(string)
    ntp_servers     = optional(list(string))
    proxy           = optional(object({ url = string, no_proxy = list(string) }))
    registry_logins = optional(set(string))
    sysctls         = optional(map(string))
    kernel_modules  = optional(set(string))
    worker_sysctls  = optional(map(string))
  })
}

variable "registry_credentials" {
  type      = map(object({ username = string, password = string }))
  ephemeral = true
  default   = null
}
