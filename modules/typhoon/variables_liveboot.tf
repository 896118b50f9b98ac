# What Typhoon has no variable for. Unless it says otherwise, each is the
# attribute of that name on liveboot_cluster or on every node.

variable "enable_install" {
  description = "Whether to install Flatcar to install_disk, rather than run it from RAM."
  type        = bool
  default     = true
  nullable    = false
}

variable "persist_disk" {
  description = "The disk for each node's persistent partition. Default: install_disk, or with enable_install = false the smallest."
  type        = string
  default     = null
}

variable "allow_wipe" {
  description = "Whether those disks may be erased if they hold other data, such as Typhoon's installation."
  type        = bool
  default     = false
}

variable "abandon_cluster" {
  description = "The id of an earlier liveboot cluster whose persistent partitions may be erased."
  type        = string
  default     = null
}

variable "kubernetes_version" {
  description = "A version that Flatcar's sysext bakery has. Set it, or a new default will upgrade the cluster."
  type        = string
  default     = "1.36.8"
  nullable    = false
}

variable "bmcs" {
  description = "A node's bmc, by machine name. A new machine that has none waits for someone to netboot it."
  type = map(object({
    url           = string
    credentials   = optional(string)
    boot_mode     = optional(string)
    cipher_suite  = optional(number)
    expected_uuid = optional(string)
    ca_bundle     = optional(string)
    fingerprint   = optional(string)
    insecure      = optional(bool)
  }))
  default  = {}
  nullable = false

  validation {
    condition     = length(setsubtract(keys(var.bmcs), concat(var.controllers, var.workers)[*].name)) == 0
    error_message = "bmcs has a key that is no machine's name. Use the name, not the domain, of a controller or worker."
  }
}

variable "timeouts" {
  description = "Limits on the work for each node."
  type        = object({ create = optional(string), update = optional(string), delete = optional(string) })
  default     = null
}

variable "kubeadm_patches" {
  description = "Changes to kubeadm's configuration."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "mirrors" {
  description = "Where to download the OS, system extensions and container images."
  type        = object({ os = optional(string), extensions = optional(string), registries = optional(map(string)) })
  default     = null
}

variable "os_signing_key" {
  description = "The OpenPGP key that the OS images are signed with, if not Flatcar's."
  type        = string
  default     = null
}

variable "ca_bundle" {
  description = "PEM certificates that nodes and downloads trust beside the system's."
  type        = string
  default     = null
}

variable "ntp_servers" {
  description = "Time servers, if not those from DHCP."
  type        = list(string)
  default     = null
}
