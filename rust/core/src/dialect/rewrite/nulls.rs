//! Optional properties, where a dialect requires every key.

use serde_json::Value;

use super::{Site, wrapper};
use crate::dialect::Trail;
use crate::shape::{Form, Kinds, Presence, Shape, ShapeId, Shapes};

/// Null stands for an absent key. Where null is also a value that differs from absence, values go into a box.
pub(super) fn require_every_key(shapes: &mut Shapes<'_>, sites: &[Site], trail: &mut Trail<'_>) {
    for site in sites {
        let Form::Object(object) = &shapes[site.id].form else { continue };
        let mut properties = object.properties.clone();
        for property in properties.iter_mut().filter(|property| property.presence == Presence::Optional) {
            property.presence = Presence::NullIsAbsent;
            let message = if !shapes.kinds(property.shape).meets(Kinds::NULL) {
                "optional, so it is sent as required and nullable; null is read as absent"
            } else if default(shapes, property.shape).is_some_and(Value::is_null) {
                "null is read as absent, which gives the default null; use UpdateDTO to tell the two apart"
            } else {
                property.shape = shapes.push(Shape::of(wrapper("value", property.shape)));
                r#"optional and nullable, so null is read as absent and a value is sent as {"value": ...}"#
            };
            site.note(trail, Some(&property.name), message);
        }
        if let Form::Object(object) = &mut shapes[site.id].form {
            object.properties = properties;
        }
    }
}

fn default<'s>(shapes: &Shapes<'s>, id: ShapeId) -> Option<&'s Value> {
    shapes[id].keyword("default").or_else(|| match shapes[id].form {
        Form::Alias(target) => default(shapes, target),
        _ => None,
    })
}
