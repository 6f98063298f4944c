"""The result of `Profile.doctor`. It stands apart from the others, since it loads all that boots dsh."""

from dshconf.report.doctor_result import Diagnosis as Diagnosis
from dshconf.report.doctor_result import DoctorFinding as DoctorFinding
from dshconf.report.doctor_result import DoctorRemedy as DoctorRemedy
from dshconf.report.doctor_result import Health as Health
from dshconf.report.doctor_result import ProfileHealth as ProfileHealth
