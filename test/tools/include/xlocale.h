/* PostgreSQL built against glibc before 2.26 asks for this header, which locale.h has absorbed. */
#include <locale.h>
