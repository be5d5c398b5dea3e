/* A name service that behaves as SSSD does by default: it answers for one account at a time, and lists none.
   Its accounts are the lines of /etc/directory. Without that file it is offline. */
#include <errno.h>
#include <nss.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

static enum nss_status find(const char *name, uid_t uid, struct passwd *entry, char *buffer, size_t size, int *error) {
  FILE *file = fopen("/etc/directory", "r");
  struct passwd *found = NULL;
  *error = ENOENT;
  if (!file) return NSS_STATUS_UNAVAIL;
  while (fgetpwent_r(file, entry, buffer, size, &found) == 0)
    if (name ? strcmp(name, entry->pw_name) == 0 : uid == entry->pw_uid) break;
  fclose(file);
  return found ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
}

enum nss_status _nss_sss_getpwnam_r(const char *name, struct passwd *entry, char *buffer, size_t size, int *error) {
  return find(name, 0, entry, buffer, size, error);
}

enum nss_status _nss_sss_getpwuid_r(uid_t uid, struct passwd *entry, char *buffer, size_t size, int *error) {
  return find(NULL, uid, entry, buffer, size, error);
}
