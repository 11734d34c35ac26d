#include "mpi/control.h"

#include <errno.h>
#include <stdarg.h>

#include "mpi/wrappers.h"
#include "record/phases.h"

void control_replay_region(const char *name, size_t length)
{
    phase_begin_first(&ranktrace_thread.own->recorder, name, length);
}

void control_begin_region(const char *name, size_t length)
{
    struct thread *thread = thread_between_calls();

    if (thread)
        phase_begin(&thread->recorder, name, length);
}

void control_end_region(const char *name, size_t length)
{
    struct thread *thread = thread_between_calls();

    if (thread)
        phase_end(&thread->recorder, name, length);
}

/* Fortran's MPI_PCONTROL has no second argument, so whatever lies there must not be read. */
static bool passes_a_name(int level, struct caller caller)
{
    static __thread uintptr_t known_c_callers[16];
    uintptr_t *known = &known_c_callers[map_hash(caller.address, 0) % COUNT_OF(known_c_callers)];

    if (!session.process.settings.ipm_pcontrol || (level != 1 && level != -1) || !session_is_on())
        return false;
    if (*known == caller.address)
        return true;

    int saved_errno = errno;

    if (!address_is_in_binding(caller.address, session.process.is_binding))
        *known = caller.address;
    errno = saved_errno;
    return *known == caller.address;
}

static void change_state(enum session_state from, enum session_state to)
{
    __atomic_compare_exchange_n(&session.state, &from, to, false, __ATOMIC_RELEASE,
                                __ATOMIC_RELAXED);
}

int wrap_Pcontrol(const int level, ...)
{
    if (passes_a_name(level, THIS_CALLER)) {
        va_list arguments;

        va_start(arguments, level);

        const char *name = va_arg(arguments, const char *);

        va_end(arguments);
        if (level < 0)
            control_end_region(name, name ? strnlen(name, PHASE_MAX_NAME) : 0);
        else
            control_begin_region(name ? name : "", name ? strnlen(name, PHASE_MAX_NAME) : 0);
        return real.Pcontrol(level, name);
    }

    /* For IPM, level 0 marks an event; and nothing could end the pause. */
    bool obeyed = !session.process.settings.ipm_pcontrol;

    if (obeyed && level == 1)
        change_state(SESSION_PAUSED, SESSION_RECORDING);

    struct thread *thread = call_enter(&function_Pcontrol, THIS_CALLER);
    int rc = real.Pcontrol(level);

    if (thread)
        call_leave(thread);
    if (obeyed && level == 0) {
        change_state(SESSION_RECORDING, SESSION_PAUSED);
        thread_between_calls();
    }
    return rc;
}
